// A checkpoint holds a copy of the arena, and the old contents of each page written between it
// and the next checkpoint. Going back undoes those pages, newest checkpoint first.
#include "../npu_debug.h"
#include "../tensors.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { PAGE_BYTES = 4096 };

typedef struct Journal {
  struct Journal *next;
  uint8_t *bytes;
  size_t size;
  // By page: the stamp of the last checkpoint that saved it.
  _Atomic uint32_t stamps[];
} Journal;

// A page that repeats one byte, as all do before their first use, keeps only that byte.
typedef struct Page {
  struct Page *next;
  Journal *journal;
  size_t number;
  bool is_uniform;
  uint8_t bytes[];
} Page;

typedef struct {
  const Chunk *chunk;
  size_t used;
  uint8_t *bytes;
} ChunkCopy;

typedef struct {
  ChunkCopy *chunks; // one allocation, with the bytes after the list
  size_t chunk_count, arena_bytes;
  Page *pages;
  size_t page_bytes;
} Checkpoint;

struct History {
  pthread_mutex_t lock;
  Checkpoint *checkpoints;
  uint32_t count, capacity;
  uint32_t stamp; // of the newest checkpoint
  Journal *journals;
  Page *spare;     // whole pages, to use again
  bool incomplete; // a page could not be saved
};

// ---- Saving pages

// Restoring the arena may clear an array's `journal`, so the list here is what counts.
static Journal *journal_for(History *history, const Paged *array) {
  for (Journal *journal = history->journals; journal; journal = journal->next)
    if (journal->bytes == array->bytes) return journal;
  Journal *journal = calloc(1, sizeof(Journal) + (array->size / PAGE_BYTES + 1) * sizeof(uint32_t));
  if (!journal) return NULL;
  journal->next = history->journals;
  journal->bytes = array->bytes;
  journal->size = array->size;
  return history->journals = journal;
}

static uint8_t *page_home(const Journal *journal, size_t number) {
  return journal->bytes + number * PAGE_BYTES;
}

static size_t page_length(const Journal *journal, size_t number) {
  return min_u64(PAGE_BYTES, journal->size - number * PAGE_BYTES);
}

static size_t page_size(bool is_uniform) { return sizeof(Page) + (is_uniform ? 1 : PAGE_BYTES); }

static void push_page(Page **list, Page *page) {
  page->next = *list;
  *list = page;
}

static Page *pop_page(Page **list) {
  Page *page = *list;
  if (page) *list = page->next;
  return page;
}

static void keep_page(Checkpoint *checkpoint, Page *page) {
  push_page(&checkpoint->pages, page);
  checkpoint->page_bytes += page_size(page->is_uniform);
}

static void discard_page(History *history, Page *page) {
  if (page->is_uniform)
    free(page);
  else
    push_page(&history->spare, page);
}

static void save_page(History *history, Journal *journal, size_t number) {
  uint8_t *home = page_home(journal, number);
  size_t length = page_length(journal, number);
  // An untouched page that is read before it is written costs the host two faults, not one.
  __atomic_fetch_or(home, 0, __ATOMIC_RELAXED);
  bool is_uniform = !memcmp(home, home + 1, length - 1);
  Page *page =
      history->spare && !is_uniform ? pop_page(&history->spare) : malloc(page_size(is_uniform));
  if (!page) {
    history->incomplete = true;
    return;
  }
  *page = (Page){NULL, journal, number, is_uniform};
  memcpy(page->bytes, home, is_uniform ? 1 : length);
  keep_page(&history->checkpoints[history->count - 1], page);
  atomic_store_explicit(&journal->stamps[number], history->stamp, memory_order_release);
}

static bool is_saved(const History *history, Journal *journal, size_t number) {
  return atomic_load_explicit(&journal->stamps[number], memory_order_acquire) == history->stamp;
}

void history_save(History *history, Paged *array, size_t offset, size_t length) {
  if (!history->count || !length || offset >= array->size) return;
  size_t number = offset / PAGE_BYTES;
  size_t last = (min_u64(offset + length, array->size) - 1) / PAGE_BYTES;
  Journal *journal = __atomic_load_n(&array->journal, __ATOMIC_ACQUIRE);
  while (journal && number <= last && is_saved(history, journal, number))
    number++;
  if (number > last) return;

  pthread_mutex_lock(&history->lock);
  if (!journal) {
    journal = journal_for(history, array);
    __atomic_store_n(&array->journal, journal, __ATOMIC_RELEASE);
  }
  history->incomplete |= !journal;
  for (; journal && number <= last; number++)
    if (!is_saved(history, journal, number)) save_page(history, journal, number);
  pthread_mutex_unlock(&history->lock);
}

// ---- The arena

static bool copy_arena(const Arena *arena, Checkpoint *checkpoint) {
  size_t count = 0, bytes = 0;
  for (const Chunk *chunk = arena->first; chunk; chunk = chunk->next)
    count++, bytes += chunk->used;
  ChunkCopy *copy = malloc(count * sizeof(ChunkCopy) + bytes);
  if (!copy) return false;
  *checkpoint = (Checkpoint){.chunks = copy, .chunk_count = count, .arena_bytes = bytes};
  uint8_t *free_space = (uint8_t *)(copy + count);
  for (const Chunk *chunk = arena->first; chunk; chunk = chunk->next) {
    *copy++ = (ChunkCopy){chunk, chunk->used, memcpy(free_space, chunk->bytes, chunk->used)};
    free_space += chunk->used;
  }
  return true;
}

static void restore_arena(Arena *arena, const Checkpoint *checkpoint) {
  const ChunkCopy *copy = checkpoint->chunks, *end = copy + checkpoint->chunk_count;
  for (Chunk *chunk = arena->first; chunk; chunk = chunk->next) {
    size_t used = 0;
    if (copy < end && copy->chunk == chunk) {
      used = copy->used;
      memcpy(chunk->bytes, copy++->bytes, used);
    }
    chunk->used = used;
  }
}

// ---- Checkpoints

static bool make_room(Machine *machine) {
  if (!machine->history) {
    machine->history = calloc(1, sizeof(History));
    if (!machine->history) return false;
    pthread_mutex_init(&machine->history->lock, NULL);
  }
  History *history = machine->history;
  if (history->count < history->capacity) return true;
  uint32_t capacity = 2 * history->capacity + 16;
  Checkpoint *grown = realloc(history->checkpoints, capacity * sizeof(Checkpoint));
  if (!grown) return false;
  history->checkpoints = grown;
  history->capacity = capacity;
  return true;
}

bool npu_checkpoint(Machine *machine) {
  fill_outputs(machine);
  if (!make_room(machine)) return false;
  History *history = machine->history;
  if (!copy_arena(&machine->arena, &history->checkpoints[history->count])) return false;
  history->count++;
  history->stamp++;
  return true;
}

static void undo_pages(History *history, Checkpoint *checkpoint) {
  for (Page *page; (page = pop_page(&checkpoint->pages));) {
    uint8_t *home = page_home(page->journal, page->number);
    size_t length = page_length(page->journal, page->number);
    if (page->is_uniform)
      memset(home, page->bytes[0], length);
    else
      memcpy(home, page->bytes, length);
    discard_page(history, page);
  }
  checkpoint->page_bytes = 0;
}

bool npu_restore(Machine *machine, uint32_t number) {
  History *history = machine->history;
  if (history->incomplete) return false;
  while (history->count > number + 1) {
    Checkpoint *later = &history->checkpoints[--history->count];
    undo_pages(history, later);
    free(later->chunks);
  }
  undo_pages(history, &history->checkpoints[number]);
  restore_arena(&machine->arena, &history->checkpoints[number]);
  history->stamp++;
  return true;
}

static void stamp_pages(History *history, const Checkpoint *checkpoint) {
  history->stamp++;
  for (const Page *page = checkpoint->pages; page; page = page->next)
    page->journal->stamps[page->number] = history->stamp;
}

// A page that the earlier checkpoint lacks was the same at both.
static void hand_down_pages(History *history, Checkpoint *later, Checkpoint *earlier) {
  if (earlier) stamp_pages(history, earlier);
  for (Page *page; (page = pop_page(&later->pages));) {
    if (earlier && !is_saved(history, page->journal, page->number))
      keep_page(earlier, page);
    else
      discard_page(history, page);
  }
}

void npu_forget(Machine *machine, uint32_t number) {
  History *history = machine->history;
  Checkpoint *checkpoint = &history->checkpoints[number];
  hand_down_pages(history, checkpoint, number ? checkpoint - 1 : NULL);
  free(checkpoint->chunks);
  memmove(checkpoint, checkpoint + 1, (--history->count - number) * sizeof(Checkpoint));
  if (history->count) stamp_pages(history, &history->checkpoints[history->count - 1]);
}

NpuHistoryBytes npu_history_bytes(const Machine *machine) {
  const History *history = machine->history;
  NpuHistoryBytes bytes = {0, 0};
  for (const Chunk *chunk = machine->arena.first; chunk; chunk = chunk->next)
    bytes.next += chunk->used;
  for (uint32_t i = 0; history && i < history->count; i++) {
    const Checkpoint *checkpoint = &history->checkpoints[i];
    bytes.total += checkpoint->arena_bytes + checkpoint->page_bytes;
    if (i == history->count - 1) bytes.next += checkpoint->page_bytes;
  }
  return bytes;
}

static void free_pages(Page *list) {
  while (list)
    free(pop_page(&list));
}

void history_free(History *history) {
  if (!history) return;
  for (uint32_t i = 0; i < history->count; i++) {
    free_pages(history->checkpoints[i].pages);
    free(history->checkpoints[i].chunks);
  }
  free_pages(history->spare);
  for (Journal *journal = history->journals, *next; journal; journal = next) {
    next = journal->next;
    free(journal);
  }
  pthread_mutex_destroy(&history->lock);
  free(history->checkpoints);
  free(history);
}
