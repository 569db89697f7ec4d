// Runs launches without Python, so that the core can be tried on another processor.
// Standard input has what test_aarch64.py packs; the results go to standard output.
#include "npu.h"

#include <stdio.h>
#include <stdlib.h>

static void *take(size_t size) {
  void *bytes = malloc(size + 1);
  if (!bytes || fread(bytes, 1, size, stdin) != size) exit(!feof(stdin));
  return bytes;
}

int main(void) {
  for (;;) {
    NpuChip *chip = take(sizeof *chip);
    NpuOptions *options = take(sizeof *options);
    NpuLaunch *launch = take(sizeof *launch);
    launch->code = take(launch->code_words * sizeof *launch->code);
    launch->buffers = take(launch->buffer_count * sizeof *launch->buffers);
    launch->arguments = take(launch->argument_count * sizeof *launch->arguments);
    NpuTensor *tensors = take(launch->tensor_count * sizeof *tensors);
    for (uint32_t index = 0; index < launch->tensor_count; index++)
      tensors[index].bytes = take(tensors[index].size);
    launch->tensors = tensors;

    NpuMachine *machine = npu_create(chip, launch, options);
    while (npu_run(machine, UINT64_MAX, 50000000) == NPU_PAUSED) {
    }
    NpuTotals totals;
    npu_totals(machine, &totals);
    fwrite((uint64_t[]){totals.cycles, totals.findings}, sizeof(uint64_t), 2, stdout);
    for (uint32_t index = 0; index < launch->tensor_count; index++)
      fwrite(tensors[index].bytes, 1, tensors[index].size, stdout);
    npu_destroy(machine);
  }
}
