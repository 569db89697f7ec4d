// Which core has touched each small piece of a tensor. Scattered accesses fill the logs with
// records that lie all over it, and this shadow memory spares nearly every search among them.
//
// It may name a core that touched only the rest of a piece, or did so before the debugger went
// back in time. That costs a search, and changes no result.
#pragma once

#include "series.h"

// An owner is a core's index plus one, or one of these.
enum { NOBODY = 0, SEVERAL = 255 };

static inline unsigned owner_number(uint32_t core) { return min_u64(core + 1ull, SEVERAL); }

// Notes the bytes of a series, and whether any had an owner before. Returns false, and notes
// nothing, if the series is too large for that to pay.
bool owners_add(Machine *machine, uint32_t tensor, bool writes, const Series *series,
                bool *was_owned);

// The owner of the noted reads, or writes, that may share a byte with the access.
unsigned owners_find(const Machine *machine, uint32_t tensor, bool writes, const Access *access);
