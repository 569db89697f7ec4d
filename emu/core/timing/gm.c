// How long a copy to or from GM takes. It ends when the slowest of three things lets it:
// - its own path, which moves so many bytes a cycle;
// - its core's port, which has so many requests outstanding, each until it is answered;
// - L2 and HBM, which serve the copies of all cores in the order in which they start.
#include "../memory/space.h"
#include "l2.h"
#include "rates.h"

enum {
  RECENT_LINE_BITS = 10,
  LOAD_LATENCIES = 8, // HBM's load is a mean over this many times its latency
};

// The last copy that started at some line.
typedef struct {
  uint64_t line;
  Cycle until;
  uint32_t core;
} Reader;

// The last copy that started to write at some line.
typedef struct {
  uint64_t line;
  Cycle stored_at;
  uint32_t core;
} Writer;

typedef struct {
  double answered_at[2]; // for reads and for writes: when every request has been answered
  Cycle l1_free_at;      // when the last copy from GM has written L1
  double ub_free_at;     // when the copies to and from GM have let go of UB
} Port;

struct GmModel {
  const NpuChip *chip;
  L2 l2;
  double l2_free_at, hbm_free_at;
  double bypass_free_at; // when HBM has answered the last read that bypassed L2
  double hbm_work;       // recent cycles of service, fading with age
  Cycle hbm_work_at;
  GmTransfer last;
  Reader readers[1 << RECENT_LINE_BITS];
  Writer writers[1 << RECENT_LINE_BITS];
  Port ports[]; // by core
};

GmModel *gm_create(Arena *arena, const NpuChip *chip, const NpuLaunch *launch) {
  size_t cores = (size_t)chip->groups * (1 + chip->vector_cores);
  GmModel *gm = arena_alloc(arena, sizeof(GmModel) + cores * sizeof(Port));
  if (!gm) return NULL;
  gm->chip = chip;
  return l2_init(&gm->l2, arena, chip, launch) ? gm : NULL;
}

// One copy, as the memory system sees it.
typedef struct {
  Requests requests;
  uint64_t first_line;
  bool writes, atomic, bypasses;
} Transfer;

static Transfer look_up(GmModel *gm, History *history, const Op *op, const Footprint *footprint) {
  Transfer transfer = {.bypasses = !gm->l2.capacity || op_bypasses_l2(op)};
  Requests *requests = &transfer.requests;
  for (uint32_t i = 0; i < footprint->count; i++) {
    const Access *access = &footprint->items[i];
    if (!is_gm(access->region.base)) continue;
    if (!requests->requests) transfer.first_line = access->region.base >> gm->l2.line_shift;
    transfer.writes |= access->mode & ACCESS_WRITE;
    transfer.atomic |= access->atomic != ATOMIC_NONE;
    if (transfer.bypasses)
      l2_bypass(&gm->l2, &access->region, requests);
    else if (access->mode & ACCESS_WRITE)
      l2_write(&gm->l2, history, &access->region, requests);
    else
      l2_read(&gm->l2, history, &access->region, requests);
  }
  if (transfer.bypasses && transfer.writes)
    requests->writes = requests->requests, requests->written_bytes = requests->bytes;
  else if (transfer.bypasses)
    requests->misses = requests->requests, requests->missed_bytes = requests->bytes;
  return transfer;
}

// Books `cycles` of a shared resource, and returns when they end.
static double reserve(double *free_at, double now, double cycles) {
  return cycles > 0 ? *free_at = max_f64(*free_at, now) + cycles : now;
}

static double hbm_cycles(const NpuChip *chip, const Requests *requests) {
  double read = requests->missed_bytes + requests->misses * chip->hbm.access_bytes;
  double written = requests->written_bytes + requests->writes * chip->hbm.access_bytes;
  return (read + written * chip->hbm.write_cost) / chip->hbm.rate;
}

// How long HBM's queues are, from 0 when it is idle to 1 when it is always busy. `cycles` of
// service then count towards later answers.
static double hbm_congestion(GmModel *gm, Cycle now, double cycles) {
  double memory = (double)LOAD_LATENCIES * gm->chip->hbm.latency;
  double load = gm->hbm_work / (memory + (double)(now - gm->hbm_work_at));
  gm->hbm_work = load * memory + cycles;
  gm->hbm_work_at = now;
  return min_f64(load * load, 1);
}

typedef struct {
  double idle;   // of the mean request, on an idle chip
  double queued; // what other copies add to that
  double tail;   // what they add besides to the slowest request
} Latency;

static Latency latency_of(const NpuChip *chip, const Transfer *transfer, double congestion) {
  if (transfer->writes) return (Latency){chip->l2.write_latency, 0, 0};
  if (!transfer->requests.misses) return (Latency){chip->l2.latency, 0, 0};
  double missed = (double)transfer->requests.misses / transfer->requests.requests;
  // A queue of short requests drains sooner than one of whole lines.
  double size = (double)transfer->requests.missed_bytes / transfer->requests.misses;
  congestion *= (size + chip->hbm.access_bytes) / (chip->l2.line + chip->hbm.access_bytes);
  bool is_direct = transfer->bypasses && chip->hbm.bypass_latency;
  uint32_t hbm_latency = is_direct ? chip->hbm.bypass_latency : chip->hbm.latency;
  return (Latency){missed * hbm_latency + (1 - missed) * chip->l2.latency,
                   missed * congestion * chip->hbm.queue_cycles,
                   missed * congestion * chip->hbm.tail_cycles};
}

// When a copy's last request can leave, if it fills the port `turns` times from `start` on, and
// each request holds its place for `latency`.
static double last_request_at(double start, Cycle now, double turns, double path_time,
                              double latency) {
  return max_f64(now + path_time, start + (turns - 1) * latency + path_time / max_f64(turns, 1));
}

// Books L2 and HBM for a copy, and returns when both have served it.
static double serve(GmModel *gm, const Transfer *transfer, Cycle now, double weight,
                    double *congestion) {
  const NpuChip *chip = gm->chip;
  const Requests *requests = &transfer->requests;
  double hits = transfer->writes ? weight * chip->l2.write_cost : weight;
  double l2_bytes = hits * requests->bytes + (chip->l2.miss_cost - 1) * requests->missed_bytes;
  double l2_time = transfer->bypasses ? 0 : l2_bytes / chip->l2.rate;
  double served = reserve(&gm->l2_free_at, now, l2_time);
  gm->last = (GmTransfer){requests->missed_bytes, requests->written_bytes, l2_time,
                          .bypasses = transfer->bypasses};
  if (!requests->misses && !requests->writes) return served;
  double hbm_time = hbm_cycles(chip, requests) * (transfer->bypasses ? weight : 1);
  gm->last.hbm_cycles = hbm_time;
  *congestion = hbm_congestion(gm, now, hbm_time);
  double answered = reserve(&gm->hbm_free_at, now, hbm_time);
  if (transfer->bypasses && requests->misses) gm->bypass_free_at = answered;
  // Evicted lines are buffered: only a backlog holds up a copy that needs nothing from HBM.
  double slack = requests->misses ? 0 : chip->hbm.latency + chip->hbm.queue_cycles;
  return max_f64(served, answered - slack);
}

// Reads that bypass L2 have no place in its miss queues. They wait for HBM in the interconnect,
// where they hold up stores.
static double store_delay(const GmModel *gm, Cycle now) {
  return gm->chip->hbm.store_wait * max_f64(gm->bypass_free_at - now, 0);
}

// When a store gets its first line, which cores take from each other one at a time.
static Cycle take_line(GmModel *gm, uint32_t core, uint64_t line, Cycle now) {
  Writer *writer = &gm->writers[hash_address(line, RECENT_LINE_BITS)];
  Cycle handover = writer->core == core ? 0 : gm->chip->gm.line_handover_cycles;
  Cycle stored_at = writer->line == line ? max_u64(now, writer->stored_at + handover) : now;
  *writer = (Writer){line, stored_at, core};
  return stored_at;
}

// Sends a copy's requests through its core's port, and says what that costs.
static Cost pass_port(const NpuChip *chip, double *answered_at, Cycle now, double requests,
                      double path_time, Latency latency, double served) {
  double turns = requests / chip->gm.outstanding, loaded = latency.idle + latency.queued;
  double start = max_f64(*answered_at, now);
  double sent = last_request_at(start, now, turns, path_time, loaded);
  double late = max_f64(served - sent - latency.queued, 0);
  // Late answers hold the pipe only as far as the copy fills the port.
  double held = late * min_f64(turns, 1);
  *answered_at = start + turns * loaded + held;
  double done = sent + loaded + max_f64(late, latency.tail);
  double alone = last_request_at(start, now, turns, path_time, latency.idle) + latency.idle;
  return (Cost){.interval = max_u64(whole_cycles(sent + held - now), 1),
                .duration = whole_cycles(done - now),
                .gm_wait = whole_cycles(max_f64(done - alone - 0.5, 0))};
}

// Copies to and from GM share one port of UB, and stores go first. Returns what a load waits.
static double share_ub(const NpuChip *chip, Port *port, bool stores, Cycle now, double path_time) {
  if (!chip->banks.ub_contention) return 0;
  double wait = max_f64(port->ub_free_at - now, 0);
  port->ub_free_at = now + wait + (stores ? chip->banks.ub_contention * path_time : path_time);
  return stores ? 0 : wait;
}

void gm_transfer(GmModel *gm, History *history, uint32_t core, const Op *op,
                 const Footprint *footprint, Cycle now, Cost *cost) {
  const NpuChip *chip = gm->chip;
  const NpuPath *path = path_of(chip, op);
  Transfer transfer = look_up(gm, history, op, footprint);
  if (!path || !transfer.requests.requests) return;

  Reader *reader = &gm->readers[hash_address(transfer.first_line, RECENT_LINE_BITS)];
  bool contended =
      reader->line == transfer.first_line && reader->core != core && reader->until > now;
  double weight = transfer.atomic ? chip->gm.atomic_cost : 1, congestion = 0;
  double served =
      serve(gm, &transfer, now, contended ? weight * chip->gm.same_line_cost : weight, &congestion);

  Port *port = &gm->ports[core];
  double path_time = weight * max_f64(cost->interval, path_cycles(path, transfer.requests.bytes));
  bool fills_l1 = path == &chip->paths.nd_to_nz || path == &chip->paths.gm_to_l1;
  if (fills_l1 && port->l1_free_at > now) path_time += port->l1_free_at - now;
  if (path == &chip->paths.gm_to_ub || path == &chip->paths.ub_to_gm)
    path_time += share_ub(chip, port, transfer.writes, now, path_time);
  if (transfer.writes) {
    served = max_f64(served, take_line(gm, core, transfer.first_line, now));
    served = max_f64(served, now + store_delay(gm, now) + path_time);
  }
  Latency latency = latency_of(chip, &transfer, congestion);
  *cost = pass_port(chip, &port->answered_at[transfer.writes], now, transfer.requests.requests,
                    path_time, latency, served);
  cost->duration += path->latency;
  if (fills_l1) port->l1_free_at = now + cost->interval;
  *reader = (Reader){transfer.first_line, now + cost->duration, core};
  gm->last.idle_latency = latency.idle + path->latency, gm->last.contended = contended;
}

uint64_t gm_l2_fills(const GmModel *gm) { return gm->l2.fills; }

const GmTransfer *gm_last_transfer(const GmModel *gm) { return &gm->last; }

void l1_contend(GmModel *gm, uint32_t core, Cycle now, Cost *cost) {
  Port *port = &gm->ports[core];
  if (port->l1_free_at <= now) return;
  Cycle together = min_u64(cost->interval, port->l1_free_at - now);
  Cycle lost = (Cycle)(together * gm->chip->banks.l1_contention + 0.5);
  cost->interval += lost;
  cost->duration += lost;
  port->l1_free_at += lost;
}
