// What every target needs: errors, files and kernels' times.
#pragma once
#include <cmath>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "types.h"

[[noreturn]] __attribute__((format(printf, 1, 2))) inline void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fflush(stdout);
  fputs("error: ", stderr);
  vfprintf(stderr, format, arguments);
  fputs("\n", stderr);
  va_end(arguments);
  exit(2);
}

static std::string home; // the folder that holds data/ and kernels/

inline FILE *open_file(const std::string &name, size_t *size) {
  std::string path = home + "/" + name;
  FILE *file = fopen(path.c_str(), "rb");
  if (!file) fail("%s is missing or unreadable", path.c_str());
  long end = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
  if (end < 0 || fseek(file, 0, SEEK_SET)) fail("cannot read %s", path.c_str());
  *size = end;
  return file;
}

template <class T> std::vector<T> read_file(const std::string &name) {
  size_t size;
  FILE *file = open_file(name, &size);
  std::vector<T> values(size / sizeof(T));
  if (fread(values.data(), 1, values.size() * sizeof(T), file) != size) fail("cannot read %s", name.c_str());
  fclose(file);
  return values;
}

struct KernelTime {
  std::string name;
  i64 launches;
  f64 seconds;
};
static std::vector<KernelTime> kernel_times; // in the order of their first launches

inline void charge(const char *name, f64 seconds) {
  size_t at = 0;
  while (at < kernel_times.size() && kernel_times[at].name != name) at++;
  if (at == kernel_times.size()) kernel_times.push_back({name, 0, 0});
  kernel_times[at].launches += 1;
  kernel_times[at].seconds += seconds;
}

inline void print_times() {
  f64 total = 0;
  for (const KernelTime &one : kernel_times) total += one.seconds;
  printf("\n%-20s %9s %12s %7s\n", "kernel", "launches", "time (ms)", "share");
  for (const KernelTime &one : kernel_times) {
    printf("%-20s %9lld", one.name.c_str(), one.launches);
    if (total > 0) printf(" %12.4f %6.1f%%\n", 1e3 * one.seconds, 100 * one.seconds / total);
    else printf(" %12s %7s\n", "-", "-"); // a simulator's cycles are in its own log
  }
  printf("\n");
}
