// A traversal that needs no host between its rounds. The host queues `advance_plan`, and then
// `advance_wide` and `advance_plan` in turn, as often as it likes: once the mode is DONE they do nothing.
//
// `advance_plan` is one block. It closes the last step and chooses the next, and runs that itself for as
// long as steps are small. `advance_wide` runs a large step on all blocks.
//
// Before this file come the translated `visit`, the other functions with a HAS_NAME for each, and
// MAY_PULL, FIRST_ONLY, READS_EDGE, READS_WEIGHT and EMITS_EDGES as 0 or 1.
#define PULL_ABOVE 2048 // arcs
#define PULLED_PER_PUSHED 4

// Beamer, Asanovic and Patterson, "Direction-Optimizing Breadth-First Search", SC 2012.
FUNCTION i32 pull_is_cheaper(SHARED_POINTER const i64 *cells) {
  f32 scanned = 2 * FROM_I64(f32, cells[AT_ALL_ARCS]), arcs = FROM_I64(f32, cells[AT_ARCS]);
  if (cells[AT_ARCS] <= PULL_ABOVE) return 0;
  if (FIRST_ONLY) { // an unvisited vertex scans until it meets the frontier, or to the end of its row
    f32 unexplored = FROM_I64(f32, greater(cells[AT_ALL_ARCS] - cells[AT_EXPLORED], 0));
    f32 unvisited = FROM_I64(f32, greater(cells[AT_VERTICES] - cells[AT_REACHED], 0));
    scanned = unvisited < arcs ? unexplored * (unvisited / arcs) : unexplored;
  }
  return arcs * PULLED_PER_PUSHED > FROM_I64(f32, cells[AT_VERTICES]) + scanned;
}

FUNCTION void close_round(GLOBAL i64 *control, SHARED_POINTER i64 *cells, i64 collected, State state) {
  GLOBAL i64 *entry = control + AT_LOG + 3 * (cells[AT_ROUNDS] - collected);
  entry[0] = cells[AT_SIZE];
  entry[1] = cells[AT_MODE] == PULL ? control[AT_SCANNED] : cells[AT_ARCS];
  entry[2] = cells[AT_MODE] == PULL;
  control[AT_SCANNED] = 0;
  cells[AT_ROUNDS] += 1;
  cells[AT_EXPLORED] += cells[AT_ARCS];
  cells[AT_REACHED] += cells[AT_SIZE];
  after_round(state);
}

FUNCTION void swap_sides(const Memory *memory, SHARED_POINTER i64 *cells) {
  i64 found = memory->control[AT_FOUND], size = found >> cells[AT_SHIFT];
  memory->control[AT_FOUND] = 0;
  cells[AT_SIZE] = size;
  cells[AT_ARCS] = found - (size << cells[AT_SHIFT]);
  cells[AT_SIDE] = 1 - cells[AT_SIDE];
  cells[AT_STAMP] += 1;
  if (cells[AT_MODE] == REFILL) cells[AT_TAKEN] = size + cells[AT_ARCS];
  if (size <= cells[AT_VERTICES])
    memory->both.starts[cells[AT_SIDE] * (cells[AT_VERTICES] + 1) + size] = cells[AT_ARCS];
}

// How many items to go through for a new frontier; 0 ends the traversal.
FUNCTION i64 refill_size(const Memory *memory, SHARED_POINTER i64 *cells, State state) {
#ifdef HAS_REFILL
  GLOBAL i32 *queue = memory->both.queue + cells[AT_SIDE] * cells[AT_CAPACITY];
  i64 vertices = cells[AT_VERTICES], count = refill(queue, vertices, state);
  i32 valid = count >= 0 && count <= vertices;
  for (i64 item = 0; valid && item < count; item++) valid = queue[item] >= 0 && queue[item] < vertices;
  memory->control[AT_BAD_REFILL] = !valid;
  return valid ? count : 0;
#else
  return memory->control[AT_BAD_REFILL] ? 0 : greater(begin_refill(cells[AT_TAKEN], state), 0);
#endif
}

BETWEEN_BARRIERS i32 next_mode(const Memory *memory, SHARED_POINTER i64 *cells, i64 collected, i32 can_pull,
                               State state) {
  i32 last = (i32)cells[AT_MODE];
  if (last == START || last == DONE) return last == START ? SEED : DONE;
  if (last == PUSH || last == PULL) close_round(memory->control, cells, collected, state);
  if (last <= REFILL) swap_sides(memory, cells);
  cells[AT_COUNT] = cells[AT_SIZE];
  if (cells[AT_SIZE] == 0) {
    if (cells[AT_LIMIT]) cells[AT_COUNT] = refill_size(memory, cells, state);
    return cells[AT_COUNT] ? REFILL : DONE;
  }
#ifdef HAS_SETTLE
  if (last <= REFILL) return SETTLE;
#endif
  if (cells[AT_ROUNDS] == cells[AT_LIMIT]) return DONE;
  if (cells[AT_ROUNDS] - collected == LOG_ROUNDS) return PAUSED;
  if (cells[AT_DIRECTION] == EITHER_WAY ? !pull_is_cheaper(cells) : cells[AT_DIRECTION] == ONLY_PUSH)
    return PUSH;
  cells[AT_COUNT] = cells[AT_VERTICES];
  return can_pull ? PULL : NEEDS_INCOMING;
}

BETWEEN_BARRIERS void cut_into_tiles(SHARED_POINTER i64 *cells, i32 mode) {
  i64 units = cells[AT_COUNT] + (mode == PUSH ? cells[AT_ARCS] : mode == PULL ? cells[AT_ALL_ARCS] : 0);
  i32 runs = mode <= SETTLE, alone = runs && units < cells[AT_ALONE_BELOW];
  // A pull that stops early reads few of a row's arcs, so equal shares of them would not be equal work.
  i32 merges = cells[AT_STRATEGY] == MERGE_PATH && !alone && (mode == PUSH || (!FIRST_ONLY && mode == PULL));
  cells[AT_MODE] = mode;
  cells[AT_ALONE] = alone;
  cells[AT_MERGES] = merges;
  cells[AT_TILES] = !runs    ? 0
                    : merges ? (units + (1 << TILE_BITS) - 1) >> TILE_BITS
                             : (cells[AT_COUNT] + BLOCK - 1) >> 8;
}

#define MEMORY_PARAMETERS                                                                             \
  GLOBAL i64 *control, GLOBAL const i32 *seeds, GLOBAL i32 *queues, GLOBAL i32 *stamps,                 \
      GLOBAL i64 *starts, GLOBAL const i64 *out_offsets, GLOBAL const i32 *out_neighbors,             \
      GLOBAL const i32 *out_edges, GLOBAL const f64 *out_weights, GLOBAL const i64 *in_offsets,       \
      GLOBAL const i32 *in_neighbors, GLOBAL const i32 *in_edges, GLOBAL const f64 *in_weights
#define LOAD_MEMORY                                                                                   \
  Memory memory = {control, seeds, {queues, stamps, starts},                                            \
                   {out_offsets, out_neighbors, out_edges, out_weights},                              \
                   {in_offsets, in_neighbors, in_edges, in_weights}};                                 \
  if (THREAD < CELLS) cells[THREAD] = control[THREAD];                                                  \
  BARRIER()

// `collected` is the number of rounds whose log the host has read.
KERNEL advance_plan(i64 collected, i32 can_pull, MEMORY_PARAMETERS, STATE_PARAMETERS) {
  SHARED Tile tile;
  SHARED i64 cells[CELLS];
  LOAD_STATE;
  LOAD_MEMORY;
  do {
    run_step(&memory, cells, &tile, 0, 1, cells[AT_ALONE] ? cells[AT_TILES] : 0, state);
    BARRIER();
    if (THREAD == 0) cut_into_tiles(cells, next_mode(&memory, cells, collected, can_pull, state));
    BARRIER();
  } while (cells[AT_ALONE]);
  if (THREAD < CELLS) control[THREAD] = cells[THREAD];
}

KERNEL advance_wide(MEMORY_PARAMETERS, STATE_PARAMETERS) {
  SHARED Tile tile;
  SHARED i64 cells[CELLS];
  LOAD_STATE;
  LOAD_MEMORY;
  run_step(&memory, cells, &tile, BLOCK_INDEX, BLOCKS, cells[AT_TILES], state);
}
