#include "trail.h"

#include <stdlib.h>

enum { FEWEST_STEPS = 1 << 14, FORK = 2 };

bool trail_init(Trail *trail, size_t roots, size_t keys) {
  // Folding visits every root, so there must be enough steps between two folds to pay for that.
  trail->capacity = max_u64(FEWEST_STEPS, roots / 4);
  trail->count = 1;
  trail->steps = calloc(trail->capacity, sizeof(Step));
  trail->roots = calloc(trail->root_count = roots, sizeof(StepId));
  trail->folded = calloc(keys, sizeof(StepId));
  return trail->steps && trail->roots && trail->folded;
}

void trail_free(Trail *trail) {
  free(trail->steps);
  free(trail->roots);
  free(trail->folded);
}

// Counts each step's live children, up to FORK. A root counts as a fork.
static void count_children(const Trail *trail, uint8_t *children) {
  for (size_t index = 0; index < trail->root_count; index++)
    children[trail->roots[index]] = FORK;
  children[0] = FORK;
  for (StepId id = trail->count - 1; id; id--) {
    uint8_t *count = &children[trail->steps[id].parent];
    *count += children[id] && *count < FORK;
  }
}

// Appends to `kept` the stretch from the fork `last` back to the fork before it.
static uint32_t fold_stretch(Trail *trail, const uint8_t *children, const StepId *moved,
                             StepId last, Step *kept, uint32_t count) {
  uint32_t first = count;
  StepId id = last;
  do {
    const Step *step = &trail->steps[id];
    StepId *twin = &trail->folded[step->key];
    if (*twin < first || *twin >= count || kept[*twin].key != step->key) {
      kept[count] = (Step){.parent = count - 1, .key = step->key};
      *twin = count++;
    }
    kept[*twin].cycles += step->cycles, kept[*twin].crossings += step->crossings;
    id = step->parent;
  } while (children[id] != FORK);
  kept[first].parent = moved[id];
  kept[count - 1].end = trail->steps[last].end, kept[count - 1].event = trail->steps[last].event;
  return count;
}

bool trail_fold(Trail *trail) {
  uint8_t *children = calloc(trail->count, 1);
  StepId *moved = malloc(trail->count * sizeof *moved);
  // Room to double, which costs nothing until it is touched.
  Step *kept = trail->capacity < 1u << 30 ? malloc(2ull * trail->capacity * sizeof *kept) : NULL;
  bool allocated = children && moved && kept;
  if (allocated) {
    count_children(trail, children);
    uint32_t count = 1;
    kept[0] = trail->steps[0], moved[0] = 0;
    for (StepId id = 1; id < trail->count; id++) {
      if (children[id] != FORK) continue;
      count = fold_stretch(trail, children, moved, id, kept, count);
      moved[id] = count - 1;
    }
    for (size_t index = 0; index < trail->root_count; index++)
      trail->roots[index] = moved[trail->roots[index]];
    trail->count = count;
    if (count > trail->capacity / 4) trail->capacity *= 2;
  }
  free(allocated ? trail->steps : kept);
  if (allocated) trail->steps = kept;
  free(children);
  free(moved);
  return allocated;
}
