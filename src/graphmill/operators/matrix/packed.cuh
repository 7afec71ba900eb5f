// Put before gemm.cu, rows.cu or spmm.cu, this makes their `x` a packed matrix of BITS bits for each value.
// A row is its low, its step, and then its codes, filled up to whole words. See packed.py.
#define X_AT(row, column, width) packed_at(x, row, column, width)

// By integer steps, since neither OpenCL nor NVRTC has a half type without extras.
FUNCTION f32 from_half(u32 code) {
  u32 size = code & 0x7fff;
  f32 value = size < 0x400 ? (f32)size * (1.0f / 16777216.0f) : F32_OF((i32)((size << 13) + (112 << 23)));
  return code >> 15 ? -value : value;
}

FUNCTION f32 packed_at(GLOBAL const f32 *x, i64 row, i32 column, i32 width) {
  const u32 per_word = 32 / BITS;
  GLOBAL const f32 *own = x + row * (2 + ((u32)width + per_word - 1) / per_word);
  u32 word = ((GLOBAL const u32 *)own)[2 + (u32)column / per_word];
  u32 code = word >> ((u32)column % per_word * BITS) & ((1u << BITS) - 1);
  return own[0] + own[1] * (BITS == 16 ? from_half(code) : (f32)code);
}
