/* Preloaded into the real programs, so that every directory lists its names in byte order, as the
   in-memory ones do. Their output then has one right order, and no comparison needs to sort it. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct listing {
  DIR *directory;
  struct dirent64 *entries;
  size_t count, given;
  struct listing *next;
};

static __thread struct listing *listings;

static int by_name(const void *one, const void *other) {
  return strcmp(((const struct dirent64 *)one)->d_name, ((const struct dirent64 *)other)->d_name);
}

static struct listing *read_whole(DIR *directory) {
  struct dirent64 *(*next_entry)(DIR *) = dlsym(RTLD_NEXT, "readdir64"), *entry;
  struct listing *made = calloc(1, sizeof *made);
  while ((entry = next_entry(directory))) {
    made->entries = realloc(made->entries, (made->count + 1) * sizeof *entry);
    memcpy(&made->entries[made->count++], entry, entry->d_reclen);
  }
  qsort(made->entries, made->count, sizeof *entry, by_name);
  made->directory = directory;
  made->next = listings;
  return listings = made;
}

static void forget(DIR *directory) {
  for (struct listing **link = &listings; *link; link = &(*link)->next)
    if ((*link)->directory == directory) {
      struct listing *found = *link;
      *link = found->next;
      free(found->entries);
      free(found);
      return;
    }
}

struct dirent64 *readdir64(DIR *directory) {
  struct listing *it = listings;
  while (it && it->directory != directory) it = it->next;
  if (!it) it = read_whole(directory);
  return it->given < it->count ? &it->entries[it->given++] : NULL;
}

struct dirent *readdir(DIR *directory) { return (struct dirent *)readdir64(directory); }

int readdir64_r(DIR *directory, struct dirent64 *into, struct dirent64 **result) {
  struct dirent64 *entry = readdir64(directory);
  *result = entry ? memcpy(into, entry, entry->d_reclen) : NULL;
  return 0;
}

void rewinddir(DIR *directory) {
  forget(directory);
  ((void (*)(DIR *))dlsym(RTLD_NEXT, "rewinddir"))(directory);
}

int closedir(DIR *directory) {
  forget(directory);
  return ((int (*)(DIR *))dlsym(RTLD_NEXT, "closedir"))(directory);
}
