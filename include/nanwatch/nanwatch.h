/* Optional calls from a watched program to nanwatch, for C99 and C++.
 *
 * There is nothing to link: each call looks for libnanwatch.so in the process, and does nothing without it.
 * (Before glibc 2.34, dlsym itself needs -ldl.) Any thread may make these calls. */
#ifndef NANWATCH_NANWATCH_H
#define NANWATCH_NANWATCH_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* NOLINTBEGIN(modernize-*): this is C. */
#ifdef __cplusplus
extern "C" {
#endif

/* The complex types are named by their total width: NANWATCH_C64 is two floats. */
typedef enum nanwatch_dtype {
  NANWATCH_F64 = 0,
  NANWATCH_F32 = 1,
  NANWATCH_F16 = 2,
  NANWATCH_BF16 = 3,
  NANWATCH_E4M3 = 4,
  NANWATCH_E5M2 = 5,
  NANWATCH_E4M3FNUZ = 6,
  NANWATCH_E5M2FNUZ = 7,
  NANWATCH_C128 = 8,
  NANWATCH_C64 = 9,
  NANWATCH_C32 = 10
} nanwatch_dtype;

/* Not part of the API. Looks `name` up once, keeping the answer in `cache`, and copies it to the function
 * pointer at `function`. A cache that points to itself means that the library is not there. */
static inline int nanwatch_detail_find(const char* name, void** cache, void* function) {
  void* address = __atomic_load_n(cache, __ATOMIC_RELAXED);
  if (address == NULL) {
    address = dlsym(NULL, name); /* RTLD_DEFAULT, whose name needs _GNU_SOURCE */
    if (address == NULL) {
      (void)dlerror(); /* the program must not find our error there */
      address = (void*)cache;
    }
    __atomic_store_n(cache, address, __ATOMIC_RELAXED);
  }
  memcpy(function, (const void*)&address, sizeof address);
  return address != (void*)cache;
}

/* 1 if the library is loaded and enabled, else 0. */
static inline int nanwatch_active(void) {
  static void* cache;
  int (*active)(void);
  return nanwatch_detail_find("nanwatch_v1_active", &cache, (void*)&active) ? active() : 0;
}

/* Ends a step, for --steps and for the step numbers in reports. */
static inline void nanwatch_step(void) {
  static void* cache;
  void (*step)(void);
  if (nanwatch_detail_find("nanwatch_v1_step", &cache, (void*)&step)) step();
}

/* Stops checking until the matching nanwatch_resume(). Pairs nest. */
static inline void nanwatch_pause(void) {
  static void* cache;
  void (*pause_checks)(void);
  if (nanwatch_detail_find("nanwatch_v1_pause", &cache, (void*)&pause_checks)) pause_checks();
}

static inline void nanwatch_resume(void) {
  static void* cache;
  void (*resume_checks)(void);
  if (nanwatch_detail_find("nanwatch_v1_resume", &cache, (void*)&resume_checks)) resume_checks();
}

/* Scans `numel` elements, after the work already in `stream` (a cudaStream_t or CUstream), and waits.
 * Returns how many are NaN or Inf, or -1 if it could not look. `name` labels the buffer and may be NULL. */
static inline long long nanwatch_check(const void* device_pointer, size_t numel, nanwatch_dtype dtype,
                                       void* stream, const char* name) {
  static void* cache;
  long long (*check)(const void*, int, int, const int64_t*, const int64_t*, void*, const char*);
  const int64_t size = (int64_t)numel;
  const int64_t stride = 1;
  if (size < 0 || !nanwatch_detail_find("nanwatch_v1_check", &cache, (void*)&check)) return -1;
  return check(device_pointer, (int)dtype, 1, &size, &stride, stream, name != NULL ? name : "");
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif /* NANWATCH_NANWATCH_H */
