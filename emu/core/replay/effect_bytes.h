// Walks over the bytes that an effect reads or writes, in the data and in the tags.
#pragma once

#include "../data/effect.h"
#include "../units/floats.h"

static inline Tag *tags_at(const Space *space, uint64_t address) {
  return space->tags.bytes + (address - space->shadow_base);
}

typedef enum { DATA, TAGS } Plane;

// The bytes of an effect's accesses that have one of the modes, one run after another.
typedef struct {
  Machine *machine;
  Core *core;
  const Effect *effect;
  unsigned modes;
  const Access *access;
  Runs runs;
  // The run that the walk is at.
  Space *space;
  uint8_t *at[2]; // by Plane
  size_t length;
  size_t offset; // the bytes of the runs before it
} Walk;

static inline Walk walk_of(Machine *machine, Core *core, const Effect *effect, unsigned modes) {
  return (Walk){
      machine, core, effect, modes, effect->accesses, .runs = runs_of(&effect->accesses->region)};
}

// Padding is left out, and so is a tensor that has no tags.
static inline bool walk_next(Walk *walk) {
  const Access *end = walk->effect->accesses + walk->effect->access_count;
  Span run;
  for (; walk->access < end; walk->access++, walk->runs = runs_of(&walk->access->region)) {
    const Access *access = walk->access;
    Space *space = space_of(walk->machine, walk->core, access);
    bool is_padding = access->mode & ACCESS_UNDEFINED;
    bool wanted = is_padding ? walk->modes & ACCESS_UNDEFINED : walk->modes & access->mode;
    if (!wanted || !space->tags.bytes || !runs_next(&walk->runs, &run)) continue;
    walk->space = space;
    walk->at[DATA] = space->data.bytes + (run.low - space->base);
    walk->at[TAGS] = tags_at(space, run.low);
    walk->offset += walk->length, walk->length = run.high - run.low;
    return true;
  }
  walk->offset += walk->length, walk->length = 0;
  return false;
}

static inline size_t bytes_in(Walk walk) {
  while (walk_next(&walk)) {
  }
  return walk.offset;
}

static inline void save(Walk walk, Plane plane, uint8_t *copy) {
  while (walk_next(&walk))
    memcpy(copy + walk.offset, walk.at[plane], walk.length);
}

static inline void restore(Walk walk, Plane plane, const uint8_t *copy) {
  while (walk_next(&walk))
    memcpy(walk.at[plane], copy + walk.offset, walk.length);
}

static inline void fill_tags(Walk walk, Tag tag) {
  while (walk_next(&walk)) {
    walk.space->tagged |= tag;
    if (walk.space->tagged) memset(walk.at[TAGS], tag, walk.length);
  }
}

static inline bool has_tags(Walk walk) {
  while (walk_next(&walk))
    if (walk.space->tagged &&
        (walk.at[TAGS][0] || memcmp(walk.at[TAGS], walk.at[TAGS] + 1, walk.length - 1)))
      return true;
  return false;
}

static inline bool has_non_finite(Walk walk, int type) {
  while (walk_next(&walk))
    if (any_non_finite(walk.at[DATA], walk.length, type)) return true;
  return false;
}
