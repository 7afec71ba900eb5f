// For each entry and head, a vector's dot product with LeakyReLU(the source's row + the target's row).

KERNEL pair_scores(i64 entries, i32 heads, i32 lane_bits, i32 channels, f32 slope, GLOBAL const i32 *rows,
                   GLOBAL const i32 *columns, GLOBAL const f32 *sources, GLOBAL const f32 *targets,
                   GLOBAL const f32 *vectors, GLOBAL f32 *out) {
  FOR_EACH_ROW(entry, entries) FOR_EACH_COLUMN(head, heads) {
    i64 source = ((i64)columns[entry] * heads + head) * channels;
    i64 target = ((i64)rows[entry] * heads + head) * channels;
    f32 total = 0.0f;
    for (i32 channel = 0; channel < channels; channel++) {
      f32 sum = sources[source + channel] + targets[target + channel];
      total += vectors[head * channels + channel] * (sum < 0.0f ? sum * slope : sum);
    }
    out[entry * heads + head] = total;
  }
}
