/* Stands between a process and its disk, through LD_PRELOAD. Files in the working directory steer it:
 *
 *   hold  Once its text has been written to a file, a sync of that file waits until `hold` changes or goes.
 *         Meanwhile `held` has the same text.
 *   fail  A sync that was held fails with EIO.
 *   full  A write that would make a file longer fails with ENOSPC.
 *
 * Of the ways to write it knows only pwrite, which is SQLite's. Any other would make the tests fail, not pass. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST = 128 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The text that was last seen in a write, and the file that it went to. */
static char written[LONGEST];
static ino_t written_to;

static int exists(const char *name) { return access(name, F_OK) == 0; }

static size_t read_hold(char text[LONGEST]) {
    int file = open("hold", O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, LONGEST - 1);
    if (file >= 0) close(file);
    text[length < 0 ? 0 : length] = '\0';
    return strlen(text);
}

static int is_held(const char *text) {
    char now[LONGEST];
    return read_hold(now) > 0 && strcmp(now, text) == 0;
}

static void announce(const char *text) {
    int file = open("held", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0 || write(file, text, strlen(text)) < 0) _exit(99);
    close(file);
}

ssize_t pwrite64(int file, const void *bytes, size_t length, off64_t offset) {
    ssize_t (*real)(int, const void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pwrite64");
    struct stat status;
    if (fstat(file, &status) != 0) return -1;
    if (exists("full") && offset + (off64_t)length > status.st_size) {
        errno = ENOSPC;
        return -1;
    }
    char text[LONGEST];
    size_t text_length = read_hold(text);
    ssize_t done = real(file, bytes, length, offset);
    if (done > 0 && text_length > 0 && memmem(bytes, done, text, text_length)) {
        pthread_mutex_lock(&lock);
        strcpy(written, text);
        written_to = status.st_ino;
        pthread_mutex_unlock(&lock);
    }
    return done;
}

ssize_t pwrite(int file, const void *bytes, size_t length, off_t offset) {
    return pwrite64(file, bytes, length, offset);
}

static int guarded_sync(const char *name, int file) {
    int (*real)(int) = dlsym(RTLD_NEXT, name);
    struct stat status;
    if (fstat(file, &status) != 0) return -1;
    char text[LONGEST];
    pthread_mutex_lock(&lock);
    strcpy(text, status.st_ino == written_to ? written : "");
    pthread_mutex_unlock(&lock);
    if (!is_held(text)) return real(file);
    announce(text);
    while (is_held(text)) {
        if (exists("fail")) {
            errno = EIO;
            return -1;
        }
        usleep(2000);
    }
    return real(file);
}

int fsync(int file) { return guarded_sync("fsync", file); }

int fdatasync(int file) { return guarded_sync("fdatasync", file); }
