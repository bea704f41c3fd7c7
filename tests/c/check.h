// Assertions for the C tests.
#ifndef CHECK_H
#define CHECK_H

#include <dynet_rs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) check_error(call, DY_OK, "", __LINE__)
// The call fails with an error of this kind, whose message holds `text`.
#define FAILS(call, kind, text) check_error(call, kind, text, __LINE__)

static inline void check(bool holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, what);
  exit(1);
}

static inline void check_error(dy_error* error, int kind, const char* text, int line) {
  const char* message = dy_error_message(error);
  check(dy_error_kind(error) == kind && strstr(message, text), error ? message : "there was no error", line);
  dy_error_free(error);
}

#endif
