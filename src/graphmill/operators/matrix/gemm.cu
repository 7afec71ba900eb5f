// out = x @ weights, where there is no BLAS. A block makes a 64 by 32 tile of the result, staging 16
// columns of x at a time in shared memory; each thread sums 4 by 2 values in registers.
#define TILE_ROWS 64
#define TILE_COLUMNS 32
#define STAGE 16

KERNEL gemm(i32 rows, i32 depth, i32 width, i32 tiles, GLOBAL const f32 *x, GLOBAL const f32 *weights,
            GLOBAL f32 *out, FINISH_PARAMETERS) {
  SHARED f32 left[TILE_ROWS][STAGE + 1]; // the padding keeps rows in different banks
  SHARED f32 right[STAGE][TILE_COLUMNS];
  i32 across = THREAD % 16, down = THREAD / 16, tiles_across = (width + TILE_COLUMNS - 1) / TILE_COLUMNS;
  for (i32 tile = BLOCK_INDEX; tile < tiles; tile += BLOCKS) {
    i64 first_row = (i64)(tile / tiles_across) * TILE_ROWS + down;
    i32 first_column = tile % tiles_across * TILE_COLUMNS + across;
    f32 sums[4][2];
    for (i32 r = 0; r < 4; r++) sums[r][0] = sums[r][1] = 0.0f;
    for (i32 start = 0; start < depth; start += STAGE) {
      for (i32 r = 0; r < 4; r++) {
        i64 row = first_row + 16 * r;
        left[down + 16 * r][across] = row < rows && start + across < depth ? X_AT(row, start + across, depth) : 0.0f;
      }
      for (i32 c = 0; c < 2; c++) {
        i32 column = first_column + 16 * c;
        i64 inner = start + down;
        right[down][across + 16 * c] = inner < depth && column < width ? weights[inner * width + column] : 0.0f;
      }
      BARRIER();
      for (i32 k = 0; k < STAGE; k++) {
        for (i32 r = 0; r < 4; r++) {
          for (i32 c = 0; c < 2; c++) sums[r][c] += left[down + 16 * r][k] * right[k][across + 16 * c];
        }
      }
      BARRIER();
    }
    for (i32 r = 0; r < 4; r++) {
      for (i32 c = 0; c < 2; c++) {
        i64 row = first_row + 16 * r;
        i32 column = first_column + 16 * c;
        if (row < rows && column < width) out[row * width + column] = finished(sums[r][c], row, column, width, FINISH);
      }
    }
  }
}
