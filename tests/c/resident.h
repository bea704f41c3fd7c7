// How much memory the process holds.
#ifndef RESIDENT_H
#define RESIDENT_H

#include <unistd.h>

#include "check.h"

static inline double resident_megabytes(void) {
  long size = 0, pages = 0;
  FILE* file = fopen("/proc/self/statm", "r");
  CHECK(file && fscanf(file, "%ld %ld", &size, &pages) == 2 && !fclose(file));
  return (double)(pages * sysconf(_SC_PAGESIZE)) / (1 << 20);
}

#endif
