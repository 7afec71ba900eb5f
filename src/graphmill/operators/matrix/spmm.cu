// A sparse matrix times a dense one, and GAT's attention as one such pass.
// A group of threads takes a row, and each thread sums SHARE columns in registers. A longer row than
// PIECE is cut into pieces, which any groups take; `merge_pieces` then joins their partial results.
#define SHARE 4
#define BATCH 4 // entries whose loads are under way together
#define PIECE_BITS 8
#define PIECE (1 << PIECE_BITS)
enum { SUM, MAX, ATTENTION };

// The softmax is taken online: `totals` and `shares` are relative to the highest score so far.
typedef struct {
  f32 totals[SHARE], highest, shares;
} Partial;

// `values` has `heads` numbers for each entry; with attention, twice as many for each
// vertex: its scores as a source, and then as a target.
// pieces[0] is a count. Then come each piece's row and its number in that row; a row's are adjacent.
#define GATHER_PARAMETERS                                                                          \
  i32 rows, i32 width, i32 lane_bits, i32 heads, i32 kind, i32 averages, i32 weighted,             \
      i32 has_pieces, f32 score_slope, GLOBAL const i64 *offsets, GLOBAL const i32 *columns,       \
      GLOBAL const f32 *values, GLOBAL const f32 *x, GLOBAL const i32 *pieces, GLOBAL f32 *scratch, \
      GLOBAL f32 *out, FINISH_PARAMETERS
// A constant kind lets the compiler drop the other kinds' code.
#define GATHER(as_kind)                                                                                 \
  rows, width, lane_bits, heads, as_kind, averages, weighted, has_pieces, score_slope, offsets, columns, \
      values, x, pieces, scratch, out, FINISH
#define CHANNELS (width / heads)
#define RUNS ((CHANNELS + SHARE * LANES - 1) / (SHARE * LANES))
#define PARTIAL(piece, head, run) \
  ((GLOBAL Partial *)scratch)[((((piece) * heads + (head)) * RUNS + (run)) << lane_bits) + LANE]

KERNEL list_pieces(i32 rows, GLOBAL const i64 *offsets, GLOBAL i32 *pieces) {
  FOR_EACH(row, rows) {
    i32 count = (i32)((offsets[row + 1] - offsets[row] + PIECE - 1) >> PIECE_BITS);
    if (count < 2) continue;
    GLOBAL i32 *own = pieces + 1 + 2 * (i64)atomic_add_i32(pieces, count);
    for (i32 number = 0; number < count; number++) {
      own[2 * number] = (i32)row;
      own[2 * number + 1] = number;
    }
  }
}

FUNCTION Partial no_entries(i32 kind) {
  Partial part;
  for (i32 k = 0; k < SHARE; k++) part.totals[k] = kind == MAX ? -F32_INFINITY : 0.0f;
  part.highest = -F32_INFINITY;
  part.shares = 0.0f;
  return part;
}

// Makes the partial result relative to `highest`, which is no lower than before.
FUNCTION Partial rebased(Partial part, f32 highest) {
  f32 kept = exp(part.highest - highest);
  for (i32 k = 0; k < SHARE; k++) part.totals[k] *= kept;
  part.shares *= kept;
  part.highest = highest;
  return part;
}

// `count` entries from `first` on, for this thread's channels of one head.
FUNCTION Partial gather(i64 row, i64 first, i32 count, i32 head, i32 channel, GATHER_PARAMETERS) {
  Partial part = no_entries(kind);
  f32 own = kind == ATTENTION ? values[(2 * row + 1) * heads + head] : 0.0f;
  i32 channels = CHANNELS;
  for (i32 done = 0; done < count; done += BATCH) {
    i64 sources[BATCH];
    f32 weights[BATCH], terms[BATCH][SHARE], highest = part.highest;
    for (i32 b = 0; b < BATCH; b++) { // past the end, the last entry and channel are read again
      i64 entry = first + min(done + b, count - 1);
      sources[b] = columns[entry];
      weights[b] = kind != ATTENTION && weighted ? values[entry * heads + head] : 1.0f;
    }
    for (i32 b = 0; b < BATCH; b++) {
      for (i32 k = 0; k < SHARE; k++) {
        terms[b][k] = X_AT(sources[b], head * channels + min(channel + k * LANES, channels - 1), width);
      }
      if (kind == ATTENTION) weights[b] = values[2 * sources[b] * heads + head] + own;
    }
    if (kind == ATTENTION) {
      for (i32 b = 0; b < BATCH; b++) {
        weights[b] *= weights[b] < 0.0f ? score_slope : 1.0f;
        highest = fmax(highest, weights[b]);
      }
      part = rebased(part, highest);
    }
    for (i32 b = 0; b < BATCH; b++) {
      if (done + b >= count) continue;
      f32 weight = kind == ATTENTION ? exp(weights[b] - highest) : weights[b];
      part.shares += weight;
      for (i32 k = 0; k < SHARE; k++) {
        f32 term = weight * terms[b][k];
        part.totals[k] = kind == MAX ? fmax(part.totals[k], term) : part.totals[k] + term;
      }
    }
  }
  return part;
}

FUNCTION void store(Partial part, i64 row, i32 head, i32 channel, GATHER_PARAMETERS) {
  i64 entries = offsets[row + 1] - offsets[row];
  f32 divisor = kind == ATTENTION ? part.shares : averages ? FROM_I64(f32, entries) : 1.0f;
  for (i32 k = 0; k < SHARE; k++) {
    i32 column = head * CHANNELS + channel + k * LANES;
    if (channel + k * LANES < CHANNELS) {
      f32 value = entries ? part.totals[k] / divisor : 0.0f;
      out[row * width + column] = finished(value, row, column, width, FINISH);
    }
  }
}

// The pieces first, and then the rows that have none.
FUNCTION void gather_all(GATHER_PARAMETERS) {
  i64 listed = has_pieces ? pieces[0] : 0;
  FOR_EACH_ROW(task, listed + rows) {
    i64 row = task < listed ? pieces[1 + 2 * task] : task - listed;
    i64 first = offsets[row] + (task < listed ? (i64)pieces[2 + 2 * task] << PIECE_BITS : 0);
    i64 left = offsets[row + 1] - first;
    if (task >= listed && left > PIECE) continue;
    for (i32 head = 0; head < heads; head++) {
      for (i32 run = 0; run < RUNS; run++) {
        i32 channel = run * SHARE * LANES + LANE;
        Partial part = gather(row, first, left < PIECE ? (i32)left : PIECE, head, channel, GATHER(kind));
        if (task < listed) PARTIAL(task, head, run) = part;
        else store(part, row, head, channel, GATHER(kind));
      }
    }
  }
}

KERNEL spmm(GATHER_PARAMETERS) {
  if (kind == MAX) gather_all(GATHER(MAX));
  else gather_all(GATHER(SUM));
}

KERNEL attend(GATHER_PARAMETERS) { gather_all(GATHER(ATTENTION)); }

KERNEL merge_pieces(GATHER_PARAMETERS) {
  FOR_EACH_ROW(piece, pieces[0]) {
    if (pieces[2 + 2 * piece]) continue;
    i64 row = pieces[1 + 2 * piece];
    i32 count = (i32)((offsets[row + 1] - offsets[row] + PIECE - 1) >> PIECE_BITS);
    for (i32 head = 0; head < heads; head++) {
      for (i32 run = 0; run < RUNS; run++) {
        Partial all = no_entries(kind);
        for (i32 number = 0; number < count; number++) {
          Partial part = PARTIAL(piece + number, head, run);
          if (kind == ATTENTION) {
            all = rebased(all, fmax(all.highest, part.highest));
            part = rebased(part, all.highest);
          }
          all.shares += part.shares;
          for (i32 k = 0; k < SHARE; k++) {
            all.totals[k] = kind == MAX ? fmax(all.totals[k], part.totals[k]) : all.totals[k] + part.totals[k];
          }
        }
        store(all, row, head, run * SHARE * LANES + LANE, GATHER(kind));
      }
    }
  }
}
