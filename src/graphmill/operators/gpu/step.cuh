// One step of a traversal, in tiles. A block gathers what a tile finds in shared memory, and then takes
// room in the next queue with one atomic, which also gives the prefix sum of the degrees.
#define TILE_BITS 10 // a merge-path tile has this many bits of units; any other has BLOCK rows
#define BUFFER 2048
#define OWN_ARCS 32 // a thread pulls this many of a row's arcs by itself, and gets help with the rest

typedef struct {
  i64 scratch[SCAN_SCRATCH], starts[(1 << TILE_BITS) + 1], bounds[2], reserved;
  i32 found[BUFFER], long_rows[BLOCK], found_count, long_count, scanned;
} Tile;

typedef struct {
  GLOBAL i64 *control;
  GLOBAL const i64 *out_offsets, *starts; // `starts` is the prefix sum of the rows' lengths
  GLOBAL const i32 *seeds;
  Arcs arcs;
  Side now, next;
  i64 vertices, rows, units;
  i32 mode, stamp, shift, strategy, merges, shares, numbered, weighted, seeds_all, finds_edges;
} Step;

BETWEEN_BARRIERS void load_step(const Memory *memory, SHARED_POINTER const i64 *cells, Step *work) {
  i32 pulls = MAY_PULL & (cells[AT_MODE] == PULL);
  work->control = memory->control;
  work->out_offsets = memory->outgoing.offsets;
  work->arcs = memory->outgoing;
  if (pulls) work->arcs = memory->incoming;
  find_side(memory, cells, cells[AT_SIDE], &work->now);
  find_side(memory, cells, 1 - cells[AT_SIDE], &work->next);
  work->starts = work->now.starts;
  if (pulls) work->starts = memory->incoming.offsets;
  work->vertices = cells[AT_VERTICES];
  work->rows = cells[AT_COUNT];
  work->units = work->rows + cells[pulls ? AT_ALL_ARCS : AT_ARCS];
  work->mode = (i32)cells[AT_MODE];
  work->stamp = (i32)cells[AT_STAMP];
  work->shift = (i32)cells[AT_SHIFT];
  work->strategy = (i32)cells[AT_STRATEGY];
  work->merges = (i32)cells[AT_MERGES];
  work->numbered = READS_EDGE & (pulls || cells[AT_OUT_NUMBERED]);
  work->weighted = READS_WEIGHT & (i32)cells[AT_WEIGHTED];
  work->shares = work->merges || (work->mode == PUSH && work->strategy != THREAD_MAPPED);
  work->seeds = memory->seeds;
  work->seeds_all = (i32)cells[AT_SEEDS_ALL];
  work->finds_edges = EMITS_EDGES & (work->mode == PUSH);
}

// One item and its arcs, as AT_FOUND counts them. Here and in pull_row, `(i64)` keeps nvcc from adding 1
// with a literal wider than 32 bits, which GPGPU-Sim misreads.
FUNCTION i64 room_for(const Step *work, i32 item) {
  i64 degree = work->finds_edges ? 0 : work->out_offsets[(i64)item + 1] - work->out_offsets[item];
  return ((i64)1 << work->shift) + degree;
}

FUNCTION void enqueue(const Step *work, i32 item, i64 place) {
  i64 slot = place >> work->shift;
  work->next.queue[slot] = item;
  if (!work->finds_edges) work->next.starts[slot] = place - (slot << work->shift);
}

FUNCTION void emit(const Step *work, SHARED_POINTER Tile *tile, i32 item) {
  if (atomic_max_i32(work->next.stamps + item, work->stamp + 1) > work->stamp) return;
  i32 slot = SHARED_ADD(&tile->found_count, 1);
  if (slot < BUFFER) tile->found[slot] = item;
  else enqueue(work, item, atomic_add_i64(work->control + AT_FOUND, room_for(work, item)));
}

BETWEEN_BARRIERS i64 room_for_share(const Step *work, SHARED_POINTER const Tile *tile, i32 thread) {
  i64 room = 0;
  for (i32 slot = thread; slot < lesser(tile->found_count, BUFFER); slot += BLOCK)
    room += room_for(work, tile->found[slot]);
  return room;
}

BETWEEN_BARRIERS void reserve(const Step *work, SHARED_POINTER Tile *tile, i32 thread, i64 room) {
  if (thread == 0 && room) tile->reserved = atomic_add_i64(work->control + AT_FOUND, room);
  if (thread == 1 && tile->scanned) atomic_add_i64(work->control + AT_SCANNED, tile->scanned);
}

BETWEEN_BARRIERS void enqueue_share(const Step *work, SHARED_POINTER const Tile *tile, i32 thread, i64 before) {
  for (i32 slot = thread; slot < lesser(tile->found_count, BUFFER); slot += BLOCK) {
    enqueue(work, tile->found[slot], tile->reserved + before);
    before += room_for(work, tile->found[slot]);
  }
}

FUNCTION i32 visit_arc(const Step *work, SHARED_POINTER Tile *tile, i32 src, i32 dst, i64 arc, State state) {
  i64 edge = work->numbered ? work->arcs.edges[arc] : arc;
  if (!visit(src, dst, edge, work->weighted ? work->arcs.weights[arc] : 1.0, state)) return 0;
  emit(work, tile, EMITS_EDGES ? (i32)edge : dst);
  return 1;
}

FUNCTION void push_arc(const Step *work, SHARED_POINTER Tile *tile, i32 src, i64 arc, State state) {
  i32 dst = work->arcs.neighbors[arc];
  if (wanted(dst, state)) visit_arc(work, tile, src, dst, arc, state);
}

// Returns whether `dst` needs no more visits.
FUNCTION i32 pull_arc(const Step *work, SHARED_POINTER Tile *tile, i32 dst, i64 arc, State state) {
  i32 src = work->arcs.neighbors[arc];
  if (work->now.stamps[src] != work->stamp || !visit_arc(work, tile, src, dst, arc, state)) return 0;
  return FIRST_ONLY || !wanted(dst, state);
}

FUNCTION void pull_row(const Step *work, SHARED_POINTER Tile *tile, i32 dst, State state) {
  if (!wanted(dst, state)) return;
  i64 first = work->starts[dst], end = work->starts[(i64)dst + 1], arc = first;
  i64 own_end = work->strategy == THREAD_MAPPED ? end : lesser(end, first + OWN_ARCS);
  i32 done = 0;
  while (arc < own_end && !done) done = pull_arc(work, tile, dst, arc++, state);
  if (arc > first) SHARED_ADD(&tile->scanned, (i32)(arc - first));
  if (arc < end && !done) tile->long_rows[SHARED_ADD(&tile->long_count, 1)] = dst;
}

// The block's threads split evenly among up to 16 long rows at a time.
FUNCTION void pull_long_rows(const Step *work, SHARED_POINTER Tile *tile, i32 thread, State state) {
  i32 width_bits = 8, scanned = 0;
  while (width_bits > 4 && (BLOCK >> width_bits) < tile->long_count) width_bits--;
  for (i32 row = thread >> width_bits; row < tile->long_count; row += BLOCK >> width_bits) {
    i32 dst = tile->long_rows[row];
    i64 arc = work->starts[dst] + OWN_ARCS + (thread & ((1 << width_bits) - 1)), end = work->starts[dst + 1];
    for (i32 done = 0; arc < end && !done && wanted(dst, state); arc += 1 << width_bits) {
      done = pull_arc(work, tile, dst, arc, state);
      scanned++;
    }
  }
  if (scanned) SHARED_ADD(&tile->scanned, scanned);
}

// The threads take the tile's arcs in turn, and each finds its arc's row in shared memory.
FUNCTION void share_arcs(const Step *work, SHARED_POINTER Tile *tile, i32 thread, i64 index, State state) {
  i64 first_row = tile->bounds[0];
  i32 rows = (i32)(tile->bounds[1] - first_row), scanned = 0;
  i64 first = tile->starts[0], end = tile->starts[rows];
  if (work->merges) {
    first = (index << TILE_BITS) - first_row;
    end = lesser((index + 1) << TILE_BITS, work->units) - tile->bounds[1];
  }
  for (i64 place = first + thread; place < end; place += BLOCK) {
    i32 low = 0, high = rows;
    while (low < high) {
      i32 middle = (low + high + 1) >> 1;
      if (tile->starts[middle] <= place) low = middle;
      else high = middle - 1;
    }
    if (work->mode == PUSH) {
      i32 src = work->now.queue[first_row + low];
      push_arc(work, tile, src, work->arcs.offsets[src] + place - tile->starts[low], state);
    } else if (MAY_PULL & !FIRST_ONLY) {
      if (!wanted(first_row + low, state)) continue;
      pull_arc(work, tile, (i32)first_row + low, place, state);
      scanned++;
    }
  }
  if (scanned) SHARED_ADD(&tile->scanned, scanned);
}

// What one thread does alone with one row.
FUNCTION void take_row(const Step *work, SHARED_POINTER Tile *tile, i64 row, State state) {
  if (MAY_PULL & (work->mode == PULL)) {
    pull_row(work, tile, (i32)row, state);
  } else if (work->mode == PUSH) {
    i32 src = work->now.queue[row];
    i64 end = work->arcs.offsets[src + 1];
    for (i64 arc = work->arcs.offsets[src]; arc < end; arc++) push_arc(work, tile, src, arc, state);
  } else if (work->mode == SETTLE) {
    settle(work->now.queue[row], row, work->rows, state);
  } else {
#ifdef HAS_REFILL
    i64 vertex = work->mode == REFILL ? work->now.queue[row] : -1;
#else
    i64 vertex = work->mode == REFILL ? (i64)take(row, state) : -1;
#endif
    if (work->mode == SEED) vertex = work->seeds_all ? (i32)row : work->seeds[row];
    if (vertex >= work->vertices) atomic_add_i64(work->control + AT_BAD_REFILL, 1);
    else if (vertex >= 0) emit(work, tile, (i32)vertex);
  }
}

BETWEEN_BARRIERS void open_tile(const Step *work, SHARED_POINTER Tile *tile, i32 thread, i64 index) {
  if (thread == 2) tile->found_count = tile->long_count = tile->scanned = 0;
  if (thread >= 2) return;
  i64 unit = lesser((index + thread) << TILE_BITS, work->units);
  tile->bounds[thread] =
      work->merges ? row_at(work->starts, work->rows, unit) : lesser((index + thread) * BLOCK, work->rows);
}

BETWEEN_BARRIERS void work_apart(const Step *work, SHARED_POINTER Tile *tile, i32 thread, State state) {
  i64 row = tile->bounds[0] + thread;
  if (work->shares) {
    for (; row <= tile->bounds[1]; row += BLOCK) tile->starts[row - tile->bounds[0]] = work->starts[row];
  } else if (row < tile->bounds[1]) {
    take_row(work, tile, row, state);
  }
}

BETWEEN_BARRIERS void work_together(const Step *work, SHARED_POINTER Tile *tile, i32 thread, i64 index,
                                    State state) {
  if (work->shares) share_arcs(work, tile, thread, index, state);
  else if (MAY_PULL & (work->mode == PULL)) pull_long_rows(work, tile, thread, state);
}

// Tiles `first`, `first + stride` and so on. No barrier is conditional, whatever the mode.
FUNCTION void run_step(const Memory *memory, SHARED_POINTER const i64 *cells, SHARED_POINTER Tile *tile,
                       i64 first, i64 stride, i64 tiles, State state) {
  Step work;
  load_step(memory, cells, &work);
  for (i64 index = first; index < tiles; index += stride) {
    open_tile(&work, tile, THREAD, index);
    BARRIER();
    work_apart(&work, tile, THREAD, state);
    BARRIER();
    work_together(&work, tile, THREAD, index, state);
    BARRIER();
    i64 room, before = block_scan(tile->scratch, room_for_share(&work, tile, THREAD), &room);
    reserve(&work, tile, THREAD, room);
    BARRIER();
    enqueue_share(&work, tile, THREAD, before);
    BARRIER();
  }
}
