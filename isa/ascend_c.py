"""What each call of Ascend C is here. A test holds this to the table in docs/ascend-c.md."""

_PLAIN = (
    "Add Sub Mul Div Max Min And Or AddRelu SubRelu Axpy Adds Muls Maxs Mins "
    "Abs Relu Exp Ln Sqrt Rsqrt Not Copy Brcb Transpose Gather Gatherb Sort32 MrgSort"
)
_RENAMED = {
    "GetBlockIdx GetBlockNum GetSubBlockIdx": "getspr, or block_idx, block_num and sub_block_idx",
    "TPipe InitBuffer TBuf LocalTensor": ".buffer",
    "GlobalTensor": ".in, .out, .inout or .workspace",
    "TQue EnQue DeQue": "set_flag and wait_flag from producer to consumer, or .sync auto",
    "AllocTensor FreeTensor": "set_flag and wait_flag from consumer to producer, or .sync auto",
    "SetFlag": "set_flag",
    "WaitFlag": "wait_flag",
    "PipeBarrier": "pipe_barrier",
    "CrossCoreSetFlag": "cross_set_flag",
    "CrossCoreWaitFlag": "cross_wait_flag",
    "SyncAll": "cross_set_flag in mode all, and then cross_wait_flag",
    "GetValue": "ld",
    "SetValue": "st",
    "DataCacheCleanAndInvalid": "dcci",
    "DataCopy": "copy_gm_to_ub, copy_ub_to_gm, copy_gm_to_l1 and so on, or copy_nd_to_nz",
    "DataCopyPad": "copy_gm_to_ub or copy_ub_to_gm, which take any length",
    "Nd2NzParams": "copy_nd_to_nz",
    "SetAtomicAdd SetAtomicMax SetAtomicMin": "atomic= on copy_ub_to_gm or copy_l0c_to_gm",
    "Fill InitConstValue": "fill_l1, fill_l0a or fill_l0b",
    "LoadData": "load2d_a, load2d_b, load3d_a or load3d_b; from GM, load2d_gm_a and its like",
    "LoadDataWithTranspose": "load2d_trans_a or load2d_trans_b",
    "Mmad": "mmad",
    "SetHF32Mode": "hf32= on mmad",
    "Fixpipe": "copy_l0c_to_gm or copy_l0c_to_l1; a quantisation tensor needs copy_l1_to_fb",
    "GetMrgSortResult": "getspr of merged0 to merged3",
    "MulAddDst": "vmla",
    "FusedMulAdd": "vmadd",
    "FusedMulAddRelu": "vmaddrelu",
    "LeakyRelu": "vlrelu",
    "ShiftLeft": "vshl",
    "ShiftRight": "vshr",
    "Reciprocal": "vrec",
    "Duplicate": "vdup",
    "Cast": "vconv",
    "CastDeq": "vdeq",
    "SetDeqScale": "the scale of vdeq or vconv",
    "TransDataTo5HD": "vtranspose_rows",
    "Compare": "vcmp or vcmp_masked",
    "CompareScalar": "vcmps",
    "Select": "vsel or vsels",
    "GatherMask": "vcompress",
    "ReduceSum": "vcsum",
    "WholeReduceSum": "vcadd",
    "WholeReduceMax": "vcmax",
    "WholeReduceMin": "vcmin",
    "BlockReduceSum": "vcgadd",
    "BlockReduceMax": "vcgmax",
    "BlockReduceMin": "vcgmin",
    "PairReduceSum": "vcpadd",
    "SetVectorMask": "mask=, or mask_lo= and mask_hi=, on each vector instruction",
    "SetMaskCount": "count= on each vector instruction",
    "printf": "print",
    "Trap": "trap",
}
# Ascend C's library builds these from several instructions, and so must a kernel here.
_COMPOSED = {
    "Tanh": "vexp, vadds and vdiv, as in 1 - 2 / (exp(2x) + 1)",
    "Sigmoid": "vmuls, vexp, vadds and vdiv",
    "Silu Swish": "vmuls, vexp, vadds and vdiv",
    "Gelu": "the macro gelu of vector.inc",
    "SoftMax": "several; see `npu-emu examples softmax`",
    "LayerNorm": "several; see `npu-emu examples layer_norm`",
    "Matmul": "the macro tiled_matmul of matmul.inc",
}


def _by_call(table: dict[str, str]) -> dict[str, str]:
    return {call: here for calls, here in table.items() for call in calls.split()}


CALLS = {call: f"v{call.lower()}" for call in _PLAIN.split()} | _by_call(_RENAMED)
COMPOSED = _by_call(_COMPOSED)
_SPELLINGS = {call.lower(): call for call in (*CALLS, *COMPOSED)}


def call_named(word: str) -> str | None:
    """The call in a word such as `AscendC::DataCopyPad<half>`, `data_copy` or `vtanh`."""
    name = word.partition("<")[0].partition("(")[0].rpartition("::")[2].replace("_", "").lower()
    return _SPELLINGS.get(name) or _SPELLINGS.get(name.removeprefix("v"))


def hint_for(word: str) -> str:
    """What to write for an Ascend C call, or "" if the word names none."""
    call = call_named(word)
    if call is None:
        return ""
    if call in COMPOSED:
        return f"{call} is no single instruction: use {COMPOSED[call]}"
    return f"Ascend C's {call} is {CALLS[call]}"
