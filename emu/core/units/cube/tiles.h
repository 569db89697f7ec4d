// Multiplies a panel, tile by tile. It is included once for each kind of sum, with
//
//   PANEL_FUNCTION, PANEL_TARGET  the function to define, and its attributes
//   Sum                           the vector type of A, B and the sums
//   FIRST(start, offset)          a sum before the first step
//   STEP(a, b, sum)               and after one more
//   RESULT(start, sum)            what goes to C
//   FINISH(tile, rows, vectors, total)  what is left to do, given the total of all results

#define JOINED(a, b) a##b
#define NAMED(function, part) JOINED(function, part)
#define ONE_TILE NAMED(PANEL_FUNCTION, _tile)
#define ALL_TILES NAMED(PANEL_FUNCTION, _tiles)

// `rows` and `vectors` are constants, so the sums are registers.
PANEL_TARGET ALWAYS_INLINE void ONE_TILE(Tile *tile, Floats *total, const int rows,
                                         const int vectors) {
  Sum sums[TILE_ROWS][TILE_VECTORS];
  EACH(v, vectors)
  EACH(i, rows) sums[i][v] = FIRST(*(const Sum *)start_at(tile, i, v), tile->offsets[v]);
  EACH(v, vectors / GROUP_VECTORS)
  EACH(i, rows) __builtin_prefetch(c_at(tile, rows + i, v * GROUP_VECTORS));
  const Sum *b = (const Sum *)tile->b;
#pragma GCC unroll 4
  for (int64_t step = 0; step < tile->steps; step++, b += vectors)
    EACH(i, rows) {
      // Subtracting zero spreads a value over the lanes, and leaves -0 as it is.
      Sum a = ((const __typeof__(b[0][0]) *)tile->a)[i * tile->a_pitch + step] - (Sum){0};
      EACH(v, vectors) sums[i][v] = STEP(a, b[v], sums[i][v]);
    }
  EACH(v, vectors)
  EACH(i, rows) * (Sum *)c_at(tile, i, v) = RESULT(*(const Sum *)start_at(tile, i, v), sums[i][v]);
  EACH(v, vectors) EACH(i, rows) *total += (Floats)sums[i][v];
  move_down(tile, rows);
}

// Eight rows go as two fours, because single rows leave the host waiting.
PANEL_TARGET ALWAYS_INLINE void ALL_TILES(const Tile *first, int64_t all_rows, const int vectors) {
  Tile tile = *first;
  Floats total = {0};
  int64_t rows = all_rows;
  for (; rows >= TILE_ROWS && rows != 8; rows -= TILE_ROWS)
    ONE_TILE(&tile, &total, TILE_ROWS, vectors);
  for (; rows >= 4; rows -= 4)
    ONE_TILE(&tile, &total, 4, vectors);
  for (; rows; rows--)
    ONE_TILE(&tile, &total, 1, vectors);
  FINISH(first, all_rows, vectors, total);
}

PANEL_TARGET static void PANEL_FUNCTION(const Tile *first, int64_t rows, int64_t groups) {
  if (PANEL_GROUPS >= 4 && groups == 4)
    ALL_TILES(first, rows, 4 * GROUP_VECTORS);
  else if (PANEL_GROUPS >= 2 && groups == 2)
    ALL_TILES(first, rows, 2 * GROUP_VECTORS);
  else
    ALL_TILES(first, rows, GROUP_VECTORS);
}

#undef PANEL_FUNCTION
#undef PANEL_TARGET
#undef Sum
#undef FIRST
#undef STEP
#undef RESULT
#undef FINISH
