/* A simulated NVIDIA driver: enough of NVML for the real pynvml, and of CUDA for mmsustain.
 *
 * Its state lives in the file named by SIMULATED_DRIVER, so that every process of a test sees the
 * same cards, and the test knows their true energy. driver.py mirrors these structures.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { OK, UNINITIALIZED, INVALID, UNSUPPORTED, NOT_FOUND = 6, TOO_SMALL };
enum { CARDS = 16, PIDS = 8, CHANGES = 64 };

typedef struct { double since_s, joules, watts; } Change;

typedef struct {
    Change changes[CHANGES]; /* a ring; the power is constant from each to the next */
    double reset_j, hang_s;
    int latest, error, counter, power, field, mig, c2c, context, pids[PIDS];
    char name[64];
} Card;

typedef struct {
    double tick_s, read_s, counter_cpu_s, average_s;
    int count, init_error, cuda_started, reads;
    Card cards[CARDS];
} Driver;

static Driver *driver;
static char instances[CARDS]; /* a MIG handle is the address of one of these */

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static Driver *attach(void) {
    int file = open(getenv("SIMULATED_DRIVER") ?: "", O_RDWR);
    if (file < 0) return NULL;
    driver = mmap(NULL, sizeof(Driver), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return driver;
}

static int begin_read(Card *card) {
    driver->reads++;
    if (driver->read_s + card->hang_s > 0) usleep((driver->read_s + card->hang_s) * 1e6);
    return card->error;
}

static double joules_at(Card *card, double at_s) {
    int i = card->latest;
    while (i > 0 && card->changes[i % CHANGES].since_s > at_s && card->latest - i < CHANGES - 2) i--;
    Change *change = &card->changes[i % CHANGES];
    return change->joules + change->watts * (at_s - change->since_s);
}

static void uuid_of(long index, const char *prefix, char *out) {
    sprintf(out, "%s-%08lx-aaaa-bbbb-cccc-dddddddddddd", prefix, (index + 1) << 24);
}

int nvmlInitWithFlags(int flags) { return attach() ? driver->init_error : 9; }
int nvmlInit_v2(void) { return nvmlInitWithFlags(0); }
int nvmlShutdown(void) { return OK; }
const char *nvmlErrorString(int code) { return "simulated error"; }
int nvmlSystemGetDriverVersion(char *out, int size) { return !strcpy(out, "999.0"); }
int nvmlDeviceGetCount_v2(int *count) { return *count = driver->count, OK; }
int nvmlDeviceGetIndex(Card *card, int *index) { return *index = card - driver->cards, OK; }
int nvmlDeviceGetName(Card *card, char *out, int size) { return !strcpy(out, card->name); }
int nvmlDeviceGetNumGpuCores(Card *card, int *cores) { return *cores = 3840, OK; }
int nvmlDeviceGetC2cModeInfoV(Card *card, int *enabled) { return *enabled = card->c2c, OK; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Card **card) {
    return index < driver->count ? (*card = &driver->cards[index], OK) : INVALID;
}

int nvmlDeviceGetUUID(Card *card, char *out, int size) {
    return uuid_of(card - driver->cards, "GPU", out), OK;
}

int nvmlDeviceGetHandleByUUID(const char *wanted, void **handle) {
    char uuid[96];
    for (int i = 0; i < driver->count; i++) {
        if (uuid_of(i, "GPU", uuid), !strcmp(uuid, wanted)) return *handle = &driver->cards[i], OK;
        if (uuid_of(i, "MIG", uuid), driver->cards[i].mig && !strcmp(uuid, wanted))
            return *handle = &instances[i], OK;
    }
    return NOT_FOUND;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(char *instance, Card **card) {
    return *card = &driver->cards[instance - instances], OK;
}

int nvmlDeviceGetMigMode(Card *card, int *current, int *pending) {
    return *current = *pending = card->mig, OK;
}

int nvmlDeviceGetTotalEnergyConsumption(Card *card, unsigned long long *millijoules) {
    if (!card->counter) return UNSUPPORTED;
    if (begin_read(card)) return card->error;
    double at_s = now_s();
    while (now_s() < at_s + driver->counter_cpu_s) continue;
    if (driver->tick_s) at_s = (long long)(at_s / driver->tick_s) * driver->tick_s;
    double joules = joules_at(card, at_s) - card->reset_j;
    return *millijoules = joules > 0 ? joules * 1e3 : 0, OK;
}

static int read_power(Card *card, int supported, unsigned *milliwatts) {
    if (!supported) return UNSUPPORTED;
    if (begin_read(card)) return card->error;
    double at_s = now_s(), span_s = driver->average_s;
    double watts = card->changes[card->latest % CHANGES].watts;
    if (span_s) watts = (joules_at(card, at_s) - joules_at(card, at_s - span_s)) / span_s;
    return *milliwatts = watts * 1e3, OK;
}

int nvmlDeviceGetPowerUsage(Card *card, unsigned *milliwatts) {
    return read_power(card, card->power, milliwatts);
}

typedef struct {
    unsigned id, scope;
    long long timestamp, latency;
    int type, code;
    union { unsigned small; long long wide; } value;
} Field;

int nvmlDeviceGetFieldValues(Card *card, int count, Field *fields) {
    for (Field *field = fields; field < fields + count; field++) {
        int known = card->field && (field->id == 185 || field->id == 186);
        field->type = 1;
        field->code = read_power(card, known, &field->value.small);
    }
    return OK;
}

typedef struct { unsigned pid; unsigned long long memory; unsigned instance, compute; } Process;

int nvmlDeviceGetComputeRunningProcesses_v3(Card *card, int *count, Process *processes) {
    int room = *count;
    for (*count = 0; *count < PIDS && card->pids[*count]; ++*count)
        if (*count < room) processes[*count] = (Process){card->pids[*count]};
    return *count > room ? TOO_SMALL : OK;
}

/* Only other trackers ask for these. */
int nvmlDeviceGetArchitecture(Card *card, int *kind) { return *kind = card->counter ? 7 : 4, OK; }
int nvmlDeviceGetTemperature(Card *card, int sensor, int *celsius) { return *celsius = 50, OK; }
int nvmlDeviceGetEnforcedPowerLimit(Card *card, int *limit) { return *limit = 400000, OK; }
int nvmlDeviceGetComputeMode(Card *card, int *mode) { return *mode = 0, OK; }
int nvmlDeviceGetUtilizationRates(Card *card, int *rates) { return rates[0] = rates[1] = 90, OK; }
int nvmlDeviceGetGraphicsRunningProcesses_v3(Card *card, int *count) { return *count = 0, OK; }

int nvmlDeviceGetMemoryInfo(Card *card, unsigned long long *bytes) {
    return bytes[0] = 2ULL << 33, bytes[1] = bytes[2] = 1ULL << 33, OK;
}

/* CUDA numbers the cards backwards, as it can where they differ in speed. */
int cuDeviceGetCount(int *count) {
    return attach() && driver->cuda_started ? (*count = driver->count, OK) : 3;
}

int cuDeviceGet(int *device, int ordinal) { return *device = driver->count - 1 - ordinal, OK; }

int cuDeviceGetUuid(unsigned char *uuid, int device) {
    memcpy(uuid, "\0\0\0\0\xaa\xaa\xbb\xbb\xcc\xcc\xdd\xdd\xdd\xdd\xdd\xdd", 16);
    return uuid[0] = device + 1, OK;
}

int cuDevicePrimaryCtxGetState(int device, int *flags, int *active) {
    return *active = driver->cards[device].context, OK;
}
