// The accesses that one block has made on one core, or that all past blocks made in GM.
//
//   Log -> a SpaceLog for each memory and tensor
//       -> a tree of UseLogs for each strand's reads, and one for its writes
//       -> in each UseLog, the Series that is still growing and a tree of Records of earlier ones
//
// Nothing is forgotten, except that an access replaces an earlier one of the same instruction to
// the same bytes: whatever races with the earlier one from then on races with the later one too.
// So a log's size follows the distinct footprints, not the passes of a loop.
#pragma once

#include "series.h"
#include "table.h"

typedef struct {
  Node node;
  Series series;
} Record;

// What all the accesses of a use log have in common.
typedef struct {
  uint32_t pc;
  uint32_t space; // see space_number
  uint8_t operand, strand;
  uint8_t part; // tells apart the regions of one operand, so that each can form a series
  bool writes;
  uint8_t atomic; // zero, or the operation and its type
} Use;

typedef struct UseLog {
  Node node;
  Link link;
  Use use;
  Series open;
  Node *records;
  // Past the first records, small ones in GM are noted in owners.h and kept apart. Those that
  // share no byte with an earlier one wait in a list, linked by `parent`, until a search needs
  // them.
  Node *owned, *waiting;
  uint32_t record_count;
  uint64_t pitch;      // of the records' columns
  struct UseLog *next; // in the log
} UseLog;

typedef struct {
  uint8_t strands[2];         // [writes]: bit s if that tree has a use log
  Node *use_logs[2][STRANDS]; // [writes][strand]
} SpaceLog;

// All zeros is an empty log.
typedef struct {
  SpaceLog **spaces; // by space_number; NULL until used
  Table table;
  UseLog *use_logs;
  Spare *spare_use_logs, *spare_records;
  uint64_t insertions;
} Log;

// Numbers a core's own memories and then the tensors.
static inline uint32_t space_number(uint64_t address) {
  return is_gm(address) ? MEMORIES + tensor_index(address) : window_index(address);
}

static inline const SpaceLog *log_of_space(const Log *log, uint32_t space) {
  return log->spaces ? log->spaces[space] : NULL;
}

// A series with fewer members is logged member by member: any two accesses form a series by
// chance, and its wide bounds would slow searches down.
enum { SHORTEST_SERIES = 4 };

// Each of these gives up quietly if the arena is exhausted, which ends the run.
void log_access(Log *log, Machine *machine, Use use, const Actor *actor, const Access *access);
void log_series(Log *log, Machine *machine, Use use, const Series *series);
// Moves the records that are waiting into the tree `owned`.
void log_sort_waiting(Log *log, UseLog *use_log);
// Empties a log, and moves its accesses to GM into `past`.
void log_retire(Log *log, Machine *machine, Log *past);
