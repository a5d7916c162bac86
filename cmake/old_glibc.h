// What glibc 2.17 lacks. scripts/package includes this before every source file.
#pragma once

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 30)
static inline pid_t gettid() {
  return syscall(SYS_gettid);
}
#endif

#if !__GLIBC_PREREQ(2, 27)
#define MFD_CLOEXEC 1U
#define PKEY_DISABLE_ACCESS 1U

static inline int memfd_create(const char* name, unsigned flags) {
  return syscall(SYS_memfd_create, name, flags);
}

// As on a processor that has no protection keys, where the simulated GPU does without them.
static inline int pkey_alloc(unsigned, unsigned) {
  errno = ENOSYS;
  return -1;
}

static inline int pkey_set(int, unsigned) {
  errno = ENOSYS;
  return -1;
}

static inline int pkey_mprotect(void* address, size_t bytes, int protection, int) {
  return mprotect(address, bytes, protection);
}
#endif

#if !__GLIBC_PREREQ(2, 25)
#define EM_CUDA 190
#endif
