// Temporary files, and the capture of standard error.
#ifndef SCRATCH_H
#define SCRATCH_H

#include <unistd.h>

#include "check.h"

// The call succeeds, and prints something that holds `text` to standard error.
#define PRINTS(call, text)                      \
  do {                                          \
    FILE* capture = fopen(scratch_path(), "w"); \
    int original = dup(2);                      \
    dup2(fileno(capture), 2);                   \
    DYNET_C_STATUS status = call;               \
    dup2(original, 2);                          \
    fclose(capture);                            \
    OK(status);                                 \
    CHECK(strstr(scratch_text(), text));        \
  } while (0)

static inline const char* scratch_path(void);

static inline void remove_scratch(void) { remove(scratch_path()); }

static inline const char* scratch_path(void) {
  static char path[] = "/tmp/dynet-c-XXXXXX";
  static bool exists;
  if (!exists) exists = close(mkstemp(path)) == 0 && atexit(remove_scratch) == 0;
  CHECK(exists);
  return path;
}

static inline const char* scratch_text(void) {
  static char text[4096];
  FILE* file = fopen(scratch_path(), "r");
  text[fread(text, 1, sizeof text - 1, file)] = 0;
  fclose(file);
  return text;
}

static inline void write_scratch(const char* text) {
  FILE* file = fopen(scratch_path(), "w");
  CHECK(fputs(text, file) >= 0 && fclose(file) == 0);
}

#endif
