// How much memory the process holds.
#ifndef RESIDENT_H
#define RESIDENT_H

#include <unistd.h>

#include "check.h"

// The first field is the address space, and the second what is resident.
static inline double megabytes_in_statm(int field) {
  long pages[2] = {0, 0};
  FILE* file = fopen("/proc/self/statm", "r");
  CHECK(file && fscanf(file, "%ld %ld", &pages[0], &pages[1]) == 2 && !fclose(file));
  return (double)(pages[field] * sysconf(_SC_PAGESIZE)) / (1 << 20);
}

static inline double resident_megabytes(void) { return megabytes_in_statm(1); }

#endif
