// One source for CUDA, HIP and OpenCL C 1.2: these names stand for whatever differs among them.
// Kernels run in one-dimensional blocks of BLOCK threads, and use no warp shuffles, since a warp's
// width differs among cards and PoCL has none. Before this file comes types.h.
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define KERNEL __kernel __attribute__((reqd_work_group_size(BLOCK, 1, 1))) void
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local         // declares an array, at the top of a kernel
#define SHARED_POINTER __local // marks a parameter that points into one
#define THREAD ((i32)get_local_id(0))
#define BLOCK_INDEX ((i32)get_group_id(0))
#define BLOCKS ((i32)get_num_groups(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define SHARED_ADD(at, value) atomic_add(at, value) // on a SHARED i32; gives the value from before
#define F32_BITS(value) as_int(value)
#define F32_OF(bits) as_float(bits)
#define F64_BITS(value) as_long(value)
#define F64_OF(bits) as_double(bits)
#else
#if defined(__HIP__) && !defined(__HIPCC_RTC__)
#include <hip/hip_runtime.h>
#endif
#define KERNEL extern "C" __global__ __launch_bounds__(BLOCK) void
#define FUNCTION static __device__ inline
#define GLOBAL
#define SHARED __shared__
#define SHARED_POINTER
#define THREAD ((i32)threadIdx.x)
#define BLOCK_INDEX ((i32)blockIdx.x)
#define BLOCKS ((i32)gridDim.x)
#define BARRIER() __syncthreads()
#define SHARED_ADD(at, value) atomicAdd(at, value)
#define F32_BITS(value) __float_as_int(value)
#define F32_OF(bits) __int_as_float(bits)
#define F64_BITS(value) __double_as_longlong(value)
#define F64_OF(bits) __longlong_as_double(bits)
#endif

// Marks a function that holds the branches and loops between two barriers. It must use neither BARRIER nor
// THREAD. Inlined, PoCL 3 can take one thread's branch for all, and compiles several times as long.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define BETWEEN_BARRIERS __attribute__((noinline)) // if static, a SHARED argument crashes the compiler
#else
#define BETWEEN_BARRIERS FUNCTION
#endif

#define F32_INFINITY F32_OF(0x7f800000)
#define F64_INFINITY ((f64)F32_INFINITY)

// GPGPU-Sim converts every 64-bit integer to the float 0.
#ifdef SIMULATOR
FUNCTION f64 from_halves(i64 whole) { return (f64)(i32)(whole >> 32) * 4294967296.0 + (f64)(u32)whole; }
#define FROM_I64(T, whole) ((T)from_halves(whole))
#else
#define FROM_I64(T, whole) ((T)(whole))
#endif

// Goes before a loop whose stride is no constant. To unroll it, NVIDIA's compiler would divide in 64 bits,
// which is slow, and which GPGPU-Sim gets wrong.
#ifdef __OPENCL_VERSION__
#define ROLLED
#else
#define ROLLED _Pragma("unroll 1")
#endif

// Shares 0..count-1 among all threads, however many blocks were launched.
#define FOR_EACH(index, count) \
  ROLLED for (i64 index = (i64)BLOCK_INDEX * BLOCK + THREAD; index < (count); index += (i64)BLOCKS * BLOCK)
