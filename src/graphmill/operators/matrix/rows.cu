// Kernels that treat each row of a dense matrix by itself.

KERNEL index_select(i64 rows, i32 width, i32 lane_bits, GLOBAL const f32 *x, GLOBAL const i32 *index,
                    GLOBAL f32 *out) {
  FOR_EACH_ROW(row, rows) {
    i64 chosen = index[row];
    FOR_EACH_COLUMN(column, width) out[row * width + column] = X_AT(chosen, column, width);
  }
}

KERNEL elementwise(i64 rows, i32 width, i32 lane_bits, GLOBAL const f32 *x, GLOBAL f32 *out,
                   FINISH_PARAMETERS) {
  FOR_EACH_ROW(row, rows) FOR_EACH_COLUMN(column, width) {
    out[row * width + column] = finished(x[row * width + column], row, column, width, FINISH);
  }
}

KERNEL unit_rows(i64 rows, i32 width, i32 lane_bits, GLOBAL const f32 *x, GLOBAL f32 *out) {
  FOR_EACH_ROW(row, rows) {
    f32 squares = 0.0f;
    for (i64 at = row * width; at < (row + 1) * width; at++) squares += x[at] * x[at];
    f32 factor = 1.0f / fmax(sqrt(squares), 1e-12f);
    FOR_EACH_COLUMN(column, width) out[row * width + column] = x[row * width + column] * factor;
  }
}

KERNEL paste_rows(i64 rows, i32 width, i32 lane_bits, GLOBAL const f32 *block, GLOBAL f32 *out, i64 first) {
  FOR_EACH_ROW(row, rows) FOR_EACH_COLUMN(column, width) {
    out[(first + row) * width + column] = block[row * width + column];
  }
}
