#include "tree.h"

#include "table.h"

static void cover(Reach *reach, const Reach *more) {
  reach->bytes = span_union(reach->bytes, more->bytes);
  reach->columns = span_union(reach->columns, more->columns);
  if (more->tick > reach->tick) reach->tick = more->tick;
}

static void summarise(Node *node) {
  node->subtree = node->own;
  for (int side = 0; side < 2; side++)
    if (node->children[side]) cover(&node->subtree, &node->children[side]->subtree);
}

static void rotate_up(Node **root, Node *node) {
  Node *parent = node->parent, *above = parent->parent;
  int side = parent->children[1] == node;
  Node *moved = node->children[!side];
  parent->children[side] = moved;
  if (moved) moved->parent = parent;
  node->children[!side] = parent, parent->parent = node;
  node->parent = above;
  *(above ? &above->children[above->children[1] == parent] : root) = node;
  node->subtree = parent->subtree;
  summarise(parent);
}

void tree_insert(Node **root, Node *parent, Node **place, Node *node, uint64_t serial) {
  uint64_t noise = scatter(serial);
  noise = scatter(noise ^ noise >> 32);
  *node = (Node){parent, {NULL, NULL}, node->own, node->own, scatter(noise ^ noise >> 32) >> 32};
  *place = node;
  for (Node *above = parent; above; above = above->parent)
    cover(&above->subtree, &node->own);
  while (node->parent && node->parent->priority < node->priority)
    rotate_up(root, node);
}
