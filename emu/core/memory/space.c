#include "space.h"

enum { STEP_FRESH, STEP_FILLING, STEP_READY };

void space_fill(Space *space, History *history, uint64_t end) {
  if (end <= space->filled) return;
  end = min_u64(align_up_i64(end, FILL_STEP), space->size);
  if (space->data.bytes) {
    history_touch(history, &space->data, space->filled, end - space->filled);
    memset(space->data.bytes + space->filled, 0xFF, end - space->filled);
  }
  space->filled = end;
}

static void fill_step(Space *space, uint64_t step, Span overwritten) {
  unsigned char state = STEP_FRESH;
  uint64_t low = step * FILL_STEP, high = min_u64(low + FILL_STEP, space->size);
  if (atomic_compare_exchange_strong(&space->steps[step], &state, STEP_FILLING)) {
    if (overwritten.low > low || overwritten.high < high)
      memset(space->data.bytes + low, 0xFF, high - low);
    atomic_store_explicit(&space->steps[step], STEP_READY, memory_order_release);
  }
  while (space->steps[step] != STEP_READY) {
  }
}

void space_fill_around(Space *space, const Access *access) {
  Span run;
  for (Runs runs = runs_of(&access->region); runs_next(&runs, &run);) {
    run = (Span){run.low - space->base, run.high - space->base};
    for (uint64_t step = run.low / FILL_STEP; step * FILL_STEP < run.high; step++)
      if (space->steps[step] != STEP_READY)
        fill_step(space, step, access->mode == ACCESS_WRITE ? run : (Span){0, 0});
  }
}

void space_fill_rest(Space *space) {
  for (uint64_t step = 0; space->steps && step * FILL_STEP < space->size; step++)
    if (space->steps[step] != STEP_READY) fill_step(space, step, (Span){0, 0});
  space->steps = NULL;
}

static void clear(Paged *array, History *history, size_t length) {
  history_touch(history, array, 0, length);
  memset(array->bytes, 0, length);
}

void space_reset(Space *space, History *history) {
  if (!space->filled) return;
  if (space->marks.bytes) clear(&space->marks, history, space->filled / 8);
  if (space->tagged) clear(&space->tags, history, space->filled);
  space->filled = space->defined = 0;
  space->tagged = false;
}

// The bits of byte `index` of the marks that lie in [low, high).
static uint8_t bits_in(uint64_t index, uint64_t low, uint64_t high) {
  uint64_t first = max_u64(low, index * 8) - index * 8, end = min_u64(high - index * 8, 8);
  return (1u << end) - (1u << first);
}

// The C library compares with the host's widest vectors.
static bool all_ones(const uint8_t *bytes, uint64_t count) {
  if (count > 16) return bytes[0] == 0xFF && !memcmp(bytes, bytes + 1, count - 1);
  uint8_t all = 0xFF;
  for (uint64_t index = 0; index < count; index++)
    all &= bytes[index];
  return all == 0xFF;
}

static bool run_is_marked(const uint8_t *marks, uint64_t low, uint64_t high) {
  uint64_t first = low / 8, last = (high - 1) / 8;
  if ((low | high) % 8 == 0) return all_ones(marks + first, last - first + 1);
  if (~marks[first] & bits_in(first, low, high) || ~marks[last] & bits_in(last, low, high))
    return false;
  return last - first < 2 || all_ones(marks + first + 1, last - first - 1);
}

bool space_is_marked(const Space *space, const Region *region) {
  Span run;
  for (Runs runs = runs_of(region); runs_next(&runs, &run);)
    if (!run_is_marked(space->marks.bytes, run.low - space->shadow_base,
                       run.high - space->shadow_base))
      return false;
  return true;
}

static void mark_run(uint8_t *marks, uint64_t low, uint64_t high, uint8_t value) {
  uint64_t first = low / 8, last = (high - 1) / 8;
  if ((low | high) % 8 == 0) {
    memset(marks + first, value, last - first + 1);
    return;
  }
  marks[first] ^= (marks[first] ^ value) & bits_in(first, low, high);
  marks[last] ^= (marks[last] ^ value) & bits_in(last, low, high);
  if (last - first > 1) memset(marks + first + 1, value, last - first - 1);
}

void space_mark(Space *space, History *history, const Access *access, bool marked) {
  if (history) space_touch(space, &space->marks, 3, history, access);
  Span run;
  for (Runs runs = runs_of(&access->region); runs_next(&runs, &run);)
    mark_run(space->marks.bytes, run.low - space->shadow_base, run.high - space->shadow_base,
             marked ? 0xFF : 0);
}

static void touch_span(const Space *space, Paged *array, unsigned shift, History *history,
                       Span span) {
  uint64_t first = (span.low - space->shadow_base) >> shift,
           last = (span.high - 1 - space->shadow_base) >> shift;
  history_touch(history, array, first, last - first + 1);
}

void space_touch(Space *space, Paged *array, unsigned shift, History *history,
                 const Access *access) {
  // A core's memory is small, and its bounds will do. A tile's bounds in GM span whole rows.
  if (space->memory != MEMORY_GM) {
    touch_span(space, array, shift, history, access->bounds);
    return;
  }
  if (array == &space->data && space->allocation.bytes) array = &space->allocation;
  Span run;
  for (Runs runs = runs_of(&access->region); runs_next(&runs, &run);)
    touch_span(space, array, shift, history, run);
}
