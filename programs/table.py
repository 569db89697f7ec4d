"""The table of examples: a row for each kernel in this folder."""

from . import makers, references
from .example import Example, Sample

COUPLED, SPLIT = ("davinci",), ("910b",)


def _samples(names: str, *rows: tuple[float, ...]) -> tuple[Sample, ...]:
    return tuple(dict(zip(names.split(), row, strict=True)) for row in rows)


def _factors(element: str) -> dict[str, str]:
    return {"a": f"{element} M K", "b": f"{element} K N"}


LENGTHS = _samples("n", (1,), (15,), (17,), (31,), (16385,), (1_000_003,))
MATRICES = _samples("R C", (1, 1), (15, 17), (17, 31), (31, 15), (700, 3), (5, 8192), (150, 1001))
SMALL_PRODUCTS = _samples(
    "M N K", (1, 1, 1), (15, 17, 31), (17, 31, 15), (31, 15, 17), (2, 300, 40), (70, 33, 65)
)
PRODUCTS = SMALL_PRODUCTS + _samples("M N K", (16, 1, 300), (128, 256, 64), (300, 530, 270))

_ROWS = (
    Example("add", references.add, {"x": "f16 n", "y": "f16 n"}, LENGTHS),
    Example("matmul", references.matmul, _factors("f16"), PRODUCTS, rtol=1e-5, atol=2e-4),
    Example("matmul_bf16", references.matmul, _factors("bf16"), PRODUCTS, rtol=1e-5, atol=2e-4),
    Example("matmul_f32", references.matmul, _factors("f32"), PRODUCTS, rtol=1e-5, atol=2e-4),
    Example("matmul_s8", references.matmul, _factors("s8"), PRODUCTS),
    Example("matmul_scalar", references.matmul, _factors("f16"), SMALL_PRODUCTS,
            rtol=1e-5, atol=2e-4),
    Example("matmul_vector", references.matmul, _factors("f16"), PRODUCTS, rtol=1e-5, atol=2e-4),
    Example("matmul_ub", references.matmul, _factors("f16"),
            _samples("M N K", (1, 16, 16), (15, 32, 48), (17, 144, 16), (300, 528, 272)),
            ("davinci", "310", "310b", "310p", "910"), rtol=1e-5, atol=2e-4),
    Example("matmul_bias_relu", references.matmul_bias_relu, _factors("f16") | {"bias": "f32 N"},
            PRODUCTS, COUPLED, rtol=1e-5, atol=2e-4),
    Example("matmul_gelu", references.matmul_gelu, _factors("f16"), PRODUCTS, SPLIT,
            rtol=1e-5, atol=2e-4),
    Example("matmul_requant", references.matmul_requant, _factors("s8"),
            _samples("M N K scale offset", (33, 47, 100, 0.002, -5)) + PRODUCTS),
    Example("matmul_w8a8", references.matmul_w8a8,
            {"x": "s8 M K", "w": "s8 N K", "channel_scales": "u64 N", "token_scales": "f32 M"},
            PRODUCTS, SPLIT, rtol=2e-3, atol=1e-6, makers={"channel_scales": makers.scale_words}),
    Example("matmul_w4a16", references.matmul_w4a16,
            {"x": "f16 M K", "w": "u8 K N/2", "scales": "f16 K/128 N"},
            PRODUCTS, SPLIT, rtol=1e-3, atol=1e-3),
    Example("matmul_split_k", references.matmul_split_k, _factors("f16") | {"c": "f32 M N"},
            PRODUCTS + _samples("M N K", (20, 40, 9001)), rtol=1e-5, atol=5e-4),
    Example("conv2d", references.conv2d, {"x": "f16 B H W C", "w": "f16 F KH KW C"},
            _samples("B H W C F KH KW stride dilation pad_h pad_w",
                     (1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0),
                     (1, 15, 17, 31, 15, 3, 3, 1, 1, 1, 1),
                     (2, 31, 15, 17, 31, 3, 3, 2, 1, 1, 1),
                     (1, 17, 31, 15, 17, 3, 2, 1, 3, 3, 2),
                     (1, 9, 20, 3, 5, 1, 7, 3, 1, 0, 3),
                     (1, 67, 230, 3, 40, 11, 11, 4, 1, 2, 2),
                     (1, 7, 600, 16, 16, 3, 3, 1, 1, 1, 1),
                     (2, 20, 21, 150, 140, 3, 3, 1, 1, 1, 1)),
            rtol=1e-5, atol=1e-3),
    Example("resize", references.resize, {"image": "f16 H W"},
            _samples("H W OH OW", (1, 1, 1, 1), (1, 15, 17, 31), (15, 17, 31, 1), (31, 31, 15, 17),
                     (64, 64, 64, 64), (500, 700, 70, 90), (120, 161, 333, 250)),
            COUPLED, rtol=2e-3, atol=3e-3),
    Example("softmax", references.softmax, {"x": "f32 R C"}, MATRICES, rtol=1e-5, atol=1e-9),
    Example("layer_norm", references.layer_norm,
            {"x": "f32 R C", "gamma": "f32 C", "beta": "f32 C"}, MATRICES, rtol=1e-4, atol=1e-5),
    Example("rope", references.rope, {"x": "bf16 T H D", "cos": "f32 T D/2", "sin": "f32 T D/2"},
            _samples("T H D interleaved", (1, 1, 2, 0), (3, 17, 30, 0), (17, 3, 34, 1),
                     (2, 300, 6, 1), (2, 9, 1024, 0), (50, 70, 128, 1), (50, 70, 128, 0)),
            rtol=2**-7, atol=1e-6),
    Example("rms_norm", references.rms_norm, {"x": "f16 R C", "gamma": "f16 C"},
            _samples("R C", (2, 16384)) + MATRICES, rtol=2e-3, atol=1e-6),
    Example("gelu", references.gelu, {"x": "f32 n"}, LENGTHS, rtol=1e-5, atol=1e-7),
    Example("transpose", references.transpose, {"x": "f16 R C"}, MATRICES),
    Example("top_k", references.top_k, {"x": "f32 R C"},
            _samples("R C k", (1, 1, 1), (15, 17, 15), (17, 31, 31), (31, 15, 1), (3, 513, 100),
                     (2, 4500, 2048), (70, 5000, 8))),
    Example("flash_attention", references.flash_attention,
            {"q": "f16 HEADS M D", "k": "f16 HEADS N D", "v": "f16 HEADS N D"},
            _samples("HEADS M N D", (1, 1, 1, 1), (1, 15, 17, 31), (2, 17, 31, 15), (3, 31, 15, 17),
                     (1, 128, 256, 64), (2, 300, 400, 128)),
            COUPLED, rtol=2e-3, atol=2e-3),
    Example("paged_attention", references.paged_attention,
            {"q": "f16 B HEADS D", "k_cache": "f16 PAGES PAGE KV_HEADS D",
             "v_cache": "f16 PAGES PAGE KV_HEADS D", "table": "s32 B TABLE", "lengths": "s32 B"},
            _samples("B HEADS KV_HEADS D PAGES PAGE TABLE", (1, 1, 1, 1, 1, 1, 1),
                     (3, 6, 2, 31, 5, 17, 3), (2, 17, 1, 15, 9, 15, 11), (4, 3, 3, 17, 2, 200, 2),
                     (1, 64, 1, 128, 4, 128, 2), (7, 16, 4, 128, 40, 16, 20)),
            SPLIT, rtol=2e-3, atol=2e-3,
            makers={"table": makers.page_numbers, "lengths": makers.sequence_lengths}),
)  # fmt: skip

EXAMPLES = {example.name: example for example in _ROWS}
