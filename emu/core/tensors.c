#include "tensors.h"

// Marks are read two bytes at a time.
enum { MARK_SLACK = 8 };

static bool scalar_unit_reads(const Machine *machine, int memory) {
  return machine->code.scalar_sites && ROWS[OP_LD].memories[1] >> memory & 1;
}

bool keeps_data(const Machine *machine, int memory) {
  return !machine->options.timing_only || machine->launch.needed_count ||
         scalar_unit_reads(machine, memory);
}

static bool keeps_marks(const Machine *machine, int memory) {
  return machine->options.timing_only ? scalar_unit_reads(machine, memory)
                                      : machine->origins != NULL;
}

// Most runs touch no tag.
static bool create_tags(Machine *machine, Paged *tags, size_t size) {
  size += ON_CHIP_SLACK;
  return paged_init(tags, pool_take_sparse(&machine->arena.pool, size), size);
}

bool create_shadow(Machine *machine, Space *space) {
  size_t marks = space->size / 8 + MARK_SLACK;
  if (!keeps_marks(machine, space->memory)) return true;
  return paged_init(&space->marks, pool_take(&machine->arena.pool, marks), marks) &&
         (!machine->origins || create_tags(machine, &space->tags, space->size));
}

// ---- Aliases

static Span bytes_in_allocation(const NpuTensor *tensor) {
  return (Span){tensor->offset, tensor->offset + tensor->size};
}

// Whether a tensor shares bytes with another, and the kernel may write one of the two.
static bool is_aliased(const NpuLaunch *launch, const NpuTensor *tensor) {
  if (!tensor->allocation) return false;
  for (uint32_t index = 0; index < launch->tensor_count; index++) {
    const NpuTensor *other = &launch->tensors[index];
    if (other != tensor && other->allocation == tensor->allocation &&
        (role_is_writable(tensor->role) || role_is_writable(other->role)) &&
        spans_meet(bytes_in_allocation(tensor), bytes_in_allocation(other)))
      return true;
  }
  return false;
}

// Of the aliased tensors in one allocation, the one that starts first lends its window to all.
static uint64_t alias_shift(const Machine *machine, uint32_t own) {
  const NpuTensor *tensors = machine->launch.tensors;
  uint32_t first = own;
  for (uint32_t index = machine->launch.tensor_count; index-- > 0;)
    if (machine->tensors[index].aliased && tensors[index].allocation == tensors[own].allocation &&
        tensors[index].offset <= tensors[first].offset)
      first = index;
  uint64_t shared_base = machine->tensors[first].base + tensors[own].offset - tensors[first].offset;
  return shared_base - machine->tensors[own].base;
}

const Footprint *resolve_aliases(Machine *machine, const Footprint *footprint) {
  Footprint *resolved = &machine->resolved;
  resolved->count = 0;
  for (uint32_t index = 0; index < footprint->count; index++) {
    if (resolved->count == resolved->capacity && !footprint_grow(resolved)) break;
    Access access = footprint->items[index];
    if (is_gm(access.bounds.low)) {
      uint64_t shift = machine->tensors[tensor_index(access.bounds.low)].alias_shift;
      access.region.base += shift;
      access.bounds = span_shifted(access.bounds, shift);
    }
    resolved->items[resolved->count++] = access;
  }
  return resolved;
}

// ---- Tensors

static bool create_private_tensor(Machine *machine, Space *space, const NpuTensor *tensor) {
  Pool *pool = &machine->arena.pool;
  if (!space_is_writable(space)) return true;
  if (tensor->bytes && tensor->role != NPU_INOUT &&
      !(space->steps = pool_take(pool, tensor->size / FILL_STEP + 1)))
    return false;
  if (!tensor->bytes && keeps_data(machine, MEMORY_GM) &&
      !(space->data.bytes = pool_take_sparse(pool, tensor->size)))
    return false;
  if (!create_shadow(machine, space)) return false;
  bool marked = machine->options.timing_only ? !tensor->bytes : tensor->role == NPU_INOUT;
  if (marked && space->marks.bytes) memset(space->marks.bytes, 0xFF, space->marks.size);
  return true;
}

// The tensor's bytes and marks are the device's. Tags last for one launch, and the tensors of one
// allocation share them.
static bool attach_device_tensor(Machine *machine, Space *space, const NpuTensor *tensor) {
  const NpuAllocation *allocation = tensor->allocation;
  space->shadow_base = space->base - tensor->offset;
  paged_init(&space->allocation, tensor->bytes - tensor->offset, allocation->size);
  if (!machine->origins) return true;
  paged_init(&space->marks, allocation->defined, allocation->size / 8 + MARK_SLACK);
  Region all = region_run(space->base, space->size);
  if (!space_is_writable(space) && !space->aliased &&
      (!space->size || space_is_marked(space, &all))) {
    space->marks = (Paged){0};
    return true;
  }
  for (const Space *other = machine->tensors; other < space; other++)
    if (other->marks.bytes == allocation->defined) space->tags = other->tags;
  return space->tags.bytes || create_tags(machine, &space->tags, allocation->size);
}

static bool create_tensor(Machine *machine, uint32_t index, const NpuTensor *tensor) {
  Space *space = &machine->tensors[index];
  *space = space_new((index + 1ull) << TENSOR_SHIFT, tensor->size, MEMORY_GM, tensor->role);
  paged_init(&space->data, tensor->bytes, tensor->size);
  space->aliased = is_aliased(&machine->launch, tensor);
  machine->has_aliases |= space->aliased;
  bool on_device = tensor->allocation && tensor->allocation->defined;
  if (!(on_device ? attach_device_tensor(machine, space, tensor)
                  : create_private_tensor(machine, space, tensor)))
    return false;
  space->may_change = space_is_writable(space) || space->aliased || space->marks.bytes;
  return true;
}

bool create_tensors(Machine *machine) {
  const NpuLaunch *launch = &machine->launch;
  uint32_t count = launch->tensor_count;
  machine->tensors = arena_alloc(&machine->arena, (count + 1) * sizeof(Space));
  if (!machine->tensors) return false;
  for (uint32_t index = 0; index < count; index++)
    if (!create_tensor(machine, index, &launch->tensors[index])) return false;
  for (uint32_t index = 0; index < count; index++)
    if (machine->tensors[index].aliased)
      machine->tensors[index].alias_shift = alias_shift(machine, index);
  NpuTensor arguments = {(uint8_t *)launch->arguments, launch->argument_count * 8ull,
                         .role = NPU_CONST};
  return create_tensor(machine, count, &arguments);
}

void fill_outputs(Machine *machine) {
  for (uint32_t index = 0; index < machine->launch.tensor_count; index++)
    space_fill_rest(&machine->tensors[index]);
}
