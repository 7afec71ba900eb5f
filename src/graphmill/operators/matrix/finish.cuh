// What a kernel does to a value before it stores it:
//   out[i][c] = activation(scale[i] * value + add_factor * add[i][c] + bias[c])
#define FINISH_PARAMETERS                                                                           \
  GLOBAL const f32 *scale, GLOBAL const f32 *add, GLOBAL const f32 *bias, i32 present, f32 add_factor, \
      f32 slope, i32 curve
#define FINISH scale, add, bias, present, add_factor, slope, curve
enum { HAS_SCALE = 1, HAS_ADD = 2, HAS_BIAS = 4 };
enum { RECTIFIER, ELU, GELU, SIGMOID, SILU, TANH };

FUNCTION f32 finished(f32 value, i64 row, i32 column, i32 width, FINISH_PARAMETERS) {
  if (present & HAS_SCALE) value *= scale[row];
  if (present & HAS_ADD) value += add_factor * add[row * width + column];
  if (present & HAS_BIAS) value += bias[column];
  if (curve == RECTIFIER) return value < 0.0f ? value * slope + 0.0f : value;
  if (curve == ELU) return value < 0.0f ? expm1(value) : value;
  if (curve == GELU) return value * (0.5f + 0.5f * erf(value * 0.70710678f));
  if (curve == TANH) return tanh(value);
  return (curve == SILU ? value : 1.0f) / (1.0f + exp(-value));
}

#ifndef X_AT // packed.cuh has another
#define X_AT(row, column, width) x[(row) * (width) + (column)]
#endif

// Threads work in groups of 2^lane_bits, a group to a row, so that no index needs a 64-bit division.
#define LANES (1 << lane_bits)
#define LANE (THREAD & (LANES - 1))
#define GROUP (THREAD >> lane_bits)
#define GROUPS (BLOCK >> lane_bits)
#define FOR_EACH_ROW(row, count) \
  ROLLED for (i64 row = (i64)BLOCK_INDEX * GROUPS + GROUP; row < (count); row += (i64)BLOCKS * GROUPS)
#define FOR_EACH_COLUMN(column, count) for (i32 column = LANE; column < (count); column += LANES)
