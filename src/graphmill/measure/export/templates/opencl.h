// The device, through OpenCL 1.2. Kernels are compiled from kernels/ when they are first launched.
#pragma once
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <type_traits>

#include "common.h"

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

inline void check(cl_int status, const char *what) {
  bool is_full = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_INVALID_BUFFER_SIZE;
  if (status != CL_SUCCESS)
    fail("%s failed with OpenCL error %d%s", what, status, is_full ? ": too little device memory" : "");
}
#define CHECKED(name, ...) check(name(__VA_ARGS__), #name)

template <class T> T property(cl_device_id one, cl_device_info key) {
  T value;
  CHECKED(clGetDeviceInfo, one, key, sizeof value, &value, nullptr);
  return value;
}

template <class Getter, class... Keys> std::string text_from(Getter get, Keys... keys) {
  size_t size;
  check(get(keys..., 0, nullptr, &size), "a query");
  std::vector<char> text(size + 1);
  check(get(keys..., size, text.data(), nullptr), "a query");
  return text.data();
}

inline bool contains(const std::string &text, const std::string &part) {
  auto same = [](unsigned char one, unsigned char other) { return tolower(one) == tolower(other); };
  return part.empty() || std::search(text.begin(), text.end(), part.begin(), part.end(), same) != text.end();
}

inline std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  cl_uint count = 0;
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || !count) return {};
  std::vector<cl_device_id> devices(count);
  CHECKED(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr);
  return devices;
}

static const char *CURE = "install your card's driver, or a current PoCL, which runs on the CPU: "
                          "micromamba create -p ~/pocl -c conda-forge pocl-cpu && "
                          "export OCL_ICD_VENDORS=~/pocl/etc/OpenCL/vendors";

// An old PoCL lists a CPU that its compiler does not know.
inline bool can_compile(cl_device_id one) {
  cl_context trial = clCreateContext(nullptr, 1, &one, nullptr, nullptr, nullptr);
  if (!trial) return false;
  const char *text = "kernel void nothing(void) {}";
  cl_program program = clCreateProgramWithSource(trial, 1, &text, nullptr, nullptr);
  bool is_built = program && clBuildProgram(program, 1, &one, "-w", nullptr, nullptr) == CL_SUCCESS;
  if (program) clReleaseProgram(program);
  clReleaseContext(trial);
  return is_built;
}

// A GPU if there is one. GRAPHMILL_OPENCL_DEVICE narrows the choice to names that contain it.
inline std::string open_device() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0)
    fail("no OpenCL driver was found; %s", CURE);
  std::vector<cl_platform_id> platforms(count);
  CHECKED(clGetPlatformIDs, count, platforms.data(), nullptr);
  const char *wanted = getenv("GRAPHMILL_OPENCL_DEVICE");
  std::string chosen, found, broken;
  std::pair<bool, cl_ulong> best;
  for (cl_platform_id platform : platforms) {
    for (cl_device_id one : devices_of(platform)) {
      std::string extensions = text_from(clGetDeviceInfo, one, CL_DEVICE_EXTENSIONS);
      std::string name = text_from(clGetDeviceInfo, one, CL_DEVICE_NAME) + " (" +
                         text_from(clGetPlatformInfo, platform, CL_PLATFORM_NAME) + ")";
      found += (found.empty() ? "" : ", ") + name;
      std::pair<bool, cl_ulong> rank((property<cl_device_type>(one, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0,
                                     property<cl_ulong>(one, CL_DEVICE_GLOBAL_MEM_SIZE));
      bool usable = contains(name, wanted ? wanted : "") && contains(extensions, "cl_khr_fp64") &&
                    contains(extensions, "cl_khr_int64_base_atomics") &&
                    property<size_t>(one, CL_DEVICE_MAX_WORK_GROUP_SIZE) >= BLOCK;
      if (!usable || (device && rank <= best)) continue;
      if (can_compile(one))
        device = one, chosen = name, best = rank;
      else
        broken += (broken.empty() ? "" : ", ") + name;
    }
  }
  if (!device && !broken.empty()) fail("no OpenCL driver here can compile a kernel: %s; %s", broken.c_str(), CURE);
  if (!device)
    fail("no OpenCL device%s%s with 64-bit floats and atomics; found: %s", wanted ? " named like " : "",
         wanted ? wanted : "", found.empty() ? "none" : found.c_str());
  cl_int status;
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  check(status, "clCreateContext");
  queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
  check(status, "clCreateCommandQueue");
  return chosen;
}

struct Buffer {
  cl_mem memory;
  size_t bytes;
};

inline Buffer device_allocate(size_t bytes) {
  cl_int status;
  Buffer buffer = {clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &status), bytes};
  check(status, "clCreateBuffer");
  return buffer;
}

inline void device_free(Buffer buffer) { CHECKED(clReleaseMemObject, buffer.memory); }

inline void device_set(Buffer buffer, u8 byte) {
  CHECKED(clEnqueueFillBuffer, queue, buffer.memory, &byte, 1, 0, buffer.bytes, 0, nullptr, nullptr);
}

inline void device_write(Buffer buffer, const void *values, size_t bytes) {
  CHECKED(clEnqueueWriteBuffer, queue, buffer.memory, CL_TRUE, 0, bytes, values, 0, nullptr, nullptr);
}

inline void device_read(Buffer buffer, void *values, size_t bytes) {
  CHECKED(clEnqueueReadBuffer, queue, buffer.memory, CL_TRUE, 0, bytes, values, 0, nullptr, nullptr);
}

inline cl_program compiled(const std::string &file) {
  static std::map<std::string, cl_program> programs;
  if (programs.count(file)) return programs[file];
  std::vector<char> head = read_file<char>("kernels/prelude.cuh"), body = read_file<char>("kernels/" + file);
  std::string text = std::string(head.begin(), head.end()) + "\n#line 1\n" + std::string(body.begin(), body.end());
  const char *start = text.c_str();
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 1, &start, nullptr, &status);
  check(status, "clCreateProgramWithSource");
  if (clBuildProgram(program, 1, &device, "-w", nullptr, nullptr) != CL_SUCCESS)
    fail("cannot compile kernels/%s:\n%s", file.c_str(),
         text_from(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG).c_str());
  return programs[file] = program;
}

// A Buffer stands for a pointer; a number is converted to its parameter's type.
template <class T> using Argument = typename std::conditional<std::is_pointer<T>::value, Buffer, T>::type;

template <class Signature> struct Kernel;
template <class... Parameters> struct Kernel<void(Parameters...)> {
  const char *name, *file;
  cl_kernel handle;

  void set(cl_uint index, Buffer buffer) { set(index, buffer.memory); }
  template <class T> void set(cl_uint index, T value) { CHECKED(clSetKernelArg, handle, index, sizeof value, &value); }

  void launch(size_t blocks, Argument<Parameters>... arguments) {
    cl_int status = CL_SUCCESS;
    if (!handle) handle = clCreateKernel(compiled(file), name, &status);
    check(status, name);
    cl_uint index = 0;
    (set(index++, arguments), ...);
    size_t threads = blocks * BLOCK, block = BLOCK;
    cl_event event;
    cl_ulong start, end;
    check(clEnqueueNDRangeKernel(queue, handle, 1, nullptr, &threads, &block, 0, nullptr, &event), name);
    check(clWaitForEvents(1, &event), name);
    CHECKED(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr);
    CHECKED(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr);
    CHECKED(clReleaseEvent, event);
    charge(name, (end - start) * 1e-9);
  }
};

#define DECLARE_KERNEL(kernel, file, ...) static Kernel<void(__VA_ARGS__)> kernel = {#kernel, file, nullptr}
#define LAUNCH(kernel, blocks, ...) kernel.launch(blocks, __VA_ARGS__)
