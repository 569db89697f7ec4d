// Every kernel, for one host, as the table named HOST_KERNELS.
#pragma once

#include "compare.h"
#include "convert.h"
#include "elementwise.h"
#include "reduce.h"

const Kernels HOST_KERNELS = {
    .floats = floats_kernel,
    .integers = integers_kernel,
    .logic = logic_kernel,
    .copy = copy_kernel,
    .convert = convert_kernel,
    .compare = compare_kernel,
    .select = select_kernel,
    .reduce = reduce_kernel,
    .sum = sum_kernel,
};
