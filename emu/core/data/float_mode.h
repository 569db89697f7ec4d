// The caller may have set flush-to-zero or another rounding, as some libraries do on import.
// Threads started in between inherit the default mode.
#pragma once

#include <fenv.h>

static inline fenv_t float_mode_enter(void) {
  fenv_t callers;
  fegetenv(&callers);
  fesetenv(FE_DFL_ENV);
  return callers;
}

static inline void float_mode_leave(const fenv_t *callers) { fesetenv(callers); }
