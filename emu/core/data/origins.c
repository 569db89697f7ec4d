#include "origins.h"

#include <stdlib.h>

Origins *origins_create(void) {
  Origins *origins = calloc(1, sizeof *origins);
  if (!origins) return NULL;
  origins->count = 1;
  origins->by_tag[TAG_UNKNOWN].bits = origins->by_tag[TAG_FRESH].bits = 0xFF;
  return origins;
}

Tag tag_for(Machine *machine, NpuOrigin origin) {
  Origins *origins = machine->origins;
  pthread_mutex_lock(&machine->lock);
  unsigned tag = 1;
  while (tag < origins->count && !same_origin(origins->by_tag[tag], origin))
    tag++;
  if (tag == origins->count && tag < TAG_UNKNOWN) origins->by_tag[origins->count++] = origin;
  pthread_mutex_unlock(&machine->lock);
  return tag;
}

Tag tag_with_bits(TagTable *table, Tag tag, uint8_t undefined_bits) {
  NpuOrigin origin = origin_of(table->machine, tag);
  if (!tag || !undefined_bits) return 0;
  if (origin.bits == undefined_bits || tag == TAG_UNKNOWN) return tag;
  if (tag == TAG_FRESH) origin.pc = table->pc;
  origin.bits = undefined_bits;
  return tag_for(table->machine, origin);
}

uint8_t tag_bits(const TagTable *table, Tag tag) { return origin_of(table->machine, tag).bits; }
