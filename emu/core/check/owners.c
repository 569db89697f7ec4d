#include "owners.h"

enum { SMALLEST_SHIFT = 1, LARGEST_SHIFT = 9, MOST_PIECES = 1024 };

// For the reads or the writes of one tensor. It lies outside the arena.
struct Owners {
  uint8_t *by_piece;
  unsigned shift; // a piece has 1 << shift bytes
};

static Owners *owners_for(Machine *machine, uint32_t tensor, bool writes, const Series *series) {
  Pool *pool = &machine->arena.pool;
  if (!machine->owners)
    machine->owners = pool_take(pool, 2 * machine->launch.tensor_count * sizeof(Owners));
  if (!machine->owners) return NULL;
  Owners *owners = &machine->owners[2 * tensor + writes];
  if (!owners->by_piece) {
    // Rows like the first one then share no piece.
    owners->shift = __builtin_ctzll(series->shape.base | series->shape.length | 1 << LARGEST_SHIFT);
    owners->shift = max_u64(owners->shift, SMALLEST_SHIFT);
    owners->by_piece = pool_take_sparse(pool, (machine->tensors[tensor].size >> owners->shift) + 1);
  }
  return owners->by_piece ? owners : NULL;
}

// An alias can reach past the end of the tensor whose addresses it borrows.
static Span pieces_of(const Owners *owners, const Space *space, Span bytes) {
  uint64_t low = min_u64(bytes.low - space->base, space->size);
  uint64_t last = min_u64(bytes.high - 1 - space->base, space->size);
  return (Span){low >> owners->shift, (last >> owners->shift) + 1};
}

static unsigned joined(unsigned owner, unsigned other) {
  return owner == NOBODY || owner == other ? other : other == NOBODY ? owner : SEVERAL;
}

bool owners_add(Machine *machine, uint32_t tensor, bool writes, const Series *series,
                bool *was_owned) {
  const Region *shape = &series->shape;
  uint64_t run_count = (uint64_t)shape->inner * shape->outer;
  if (run_count > MOST_PIECES || run_count * series->count > MOST_PIECES) return false;
  Owners *owners = owners_for(machine, tensor, writes, series);
  if (!owners || run_count * series->count * (shape->length >> owners->shift) > MOST_PIECES)
    return false;
  *was_owned = false;
  for (uint32_t member = 0; member < series->count; member++) {
    Span run;
    for (Runs runs = runs_of(shape); runs_next(&runs, &run);) {
      Span bytes = span_shifted(run, (uint64_t)series->step * member);
      for (Span span = pieces_of(owners, &machine->tensors[tensor], bytes); span.low < span.high;
           span.low++) {
        uint8_t *owner = &owners->by_piece[span.low];
        *was_owned |= *owner != NOBODY;
        *owner = joined(*owner, owner_number(series->site.core));
      }
    }
  }
  return true;
}

unsigned owners_find(const Machine *machine, uint32_t tensor, bool writes, const Access *access) {
  const Owners *owners = &machine->owners[2 * tensor + writes];
  unsigned owner = NOBODY;
  Span run;
  for (Runs runs = runs_of(&access->region); owner != SEVERAL && runs_next(&runs, &run);)
    for (Span span = pieces_of(owners, &machine->tensors[tensor], run); span.low < span.high;
         span.low++)
      owner = joined(owner, owners->by_piece[span.low]);
  return owner;
}
