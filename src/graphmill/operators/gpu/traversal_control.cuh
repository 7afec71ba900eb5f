// What a traversal keeps in device memory. traversal_control.py has the same numbers.
//
// `control` is an array of i64: the cells, three that all blocks write, and a log with a row for each round.
enum {
  // The host sets these.
  AT_VERTICES, AT_ALL_ARCS, AT_CAPACITY, AT_SHIFT, AT_DIRECTION, AT_STRATEGY, AT_LIMIT, AT_ALONE_BELOW,
  AT_SEEDS_ALL, AT_OUT_NUMBERED, AT_WEIGHTED,
  // These carry the traversal from one step to the next.
  AT_MODE, AT_COUNT, AT_TILES, AT_MERGES, AT_ALONE, AT_SIZE, AT_ARCS, AT_SIDE, AT_STAMP, AT_ROUNDS,
  AT_EXPLORED, AT_REACHED, AT_TAKEN,
  CELLS,
  // Blocks add to these. AT_FOUND holds a number of vertices above bit AT_SHIFT and their arcs below it.
  AT_FOUND = 32, AT_SCANNED, AT_BAD_REFILL, AT_LOG
};
#define LOG_ROUNDS 4096

enum { START, SEED, PUSH, PULL, REFILL, SETTLE, PAUSED, NEEDS_INCOMING, DONE }; // modes
enum { EITHER_WAY, ONLY_PUSH, ONLY_PULL };
enum { THREAD_MAPPED, BLOCK_MAPPED, MERGE_PATH };

// `edges` and `weights` are read only if the cells and the visit say so.
typedef struct {
  GLOBAL const i64 *offsets;
  GLOBAL const i32 *neighbors, *edges;
  GLOBAL const f64 *weights;
} Arcs;

// A frontier has three parts: its queue; the prefix sum of the queue's degrees; and a stamp for each
// vertex, which is the step's own if the vertex is in the queue. Stamps only grow, so none is ever cleared.
typedef struct {
  GLOBAL i32 *queue, *stamps;
  GLOBAL i64 *starts;
} Side;

typedef struct {
  GLOBAL i64 *control;
  GLOBAL const i32 *seeds;
  Side both; // each array holds side 0 and then side 1
  Arcs outgoing, incoming;
} Memory;

FUNCTION void find_side(const Memory *memory, SHARED_POINTER const i64 *cells, i64 side, Side *one) {
  one->queue = memory->both.queue + side * cells[AT_CAPACITY];
  one->stamps = memory->both.stamps + side * cells[AT_CAPACITY];
  one->starts = memory->both.starts + side * (cells[AT_VERTICES] + 1);
}

// The functions that a traversal lacks.
#ifndef HAS_WANTED
#define wanted(dst, state) 1
#endif
#ifndef HAS_AFTER_ROUND
#define after_round(state)
#endif
#ifndef HAS_TAKE
#define begin_refill(taken, state) 0
#define take(index, state) (-1)
#endif
#ifndef HAS_SETTLE
#define settle(vertex, index, count, state)
#endif
