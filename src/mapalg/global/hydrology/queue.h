// A radix queue of cells, for keys that never fall below the last one taken. A cell is filed under
// the highest byte in which its key differs from that one, so it moves at most three times.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    MA_QUEUE_DIGITS = 256,
    MA_QUEUE_WORDS = 4 * MA_QUEUE_DIGITS / 64
};

typedef struct {
    uint32_t key;
    int next;
} ma_queue_entry;

// Starts zeroed but for `entries`, which has one for each cell. Cell 0 cannot be queued.
typedef struct {
    ma_queue_entry *entries;
    uint32_t last;
    uint32_t words_in_use;
    uint64_t in_use[MA_QUEUE_WORDS];
    int heads[4 * MA_QUEUE_DIGITS];
} ma_queue;

static inline void ma_queue_put(ma_queue *queue, int cell, uint32_t key)
{
    unsigned byte = (31 - (unsigned)__builtin_clz((key ^ queue->last) | 1)) / 8;
    unsigned bucket = byte * MA_QUEUE_DIGITS + (key >> 8 * byte & 255);
    queue->entries[cell] = (ma_queue_entry){key, queue->heads[bucket]};
    queue->heads[bucket] = cell;
    queue->in_use[bucket / 64] |= (uint64_t)1 << bucket % 64;
    queue->words_in_use |= 1u << bucket / 64;
}

// A cell with the lowest key, or 0 once there is none.
static inline int ma_queue_take(ma_queue *queue)
{
    while (queue->words_in_use) {
        unsigned word = (unsigned)__builtin_ctz(queue->words_in_use);
        unsigned bucket = 64 * word + (unsigned)__builtin_ctzll(queue->in_use[word]);
        int cell = queue->heads[bucket];
        ma_queue_entry first = queue->entries[cell];
        bool lowest = bucket < MA_QUEUE_DIGITS || first.next == 0;
        queue->heads[bucket] = lowest ? first.next : 0;
        queue->in_use[word] ^= (uint64_t)(queue->heads[bucket] == 0) << bucket % 64;
        queue->words_in_use ^= (uint32_t)(queue->in_use[word] == 0) << word;
        if (lowest) {
            queue->last = first.key;
            return cell;
        }
        unsigned shift = bucket / MA_QUEUE_DIGITS * 8;
        queue->last = first.key >> shift << shift;
        while (cell) {
            ma_queue_entry entry = queue->entries[cell];
            ma_queue_put(queue, cell, entry.key);
            cell = entry.next;
        }
    }
    return 0;
}
