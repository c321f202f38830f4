#include "threads.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "processor.h"
#include "system.h"

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator
{
namespace
{
constexpr size_t STACK_SIZE = 64 << 10;
constexpr unsigned WARP = 32;

enum class state { ready, paused, at_warp_meeting, at_block_meeting, finished };

struct fiber {
    char *stack;
    void *stack_pointer;
    dim3 index;
    state now;
    int line;
    unsigned long long brought;
    const unsigned long long *exchanged;
};

struct block_run {
    dim3 index;
    std::vector<fiber> fibers;
    std::vector<unsigned long long> exchanged;
    std::vector<char> shared, dynamic_shared;
};

const twin *kernel;
void **kernel_arguments;
fiber *running;
block_run *running_block;
void *scheduler;
// Never destroyed, like all of the driver's state: a launch may be under way at exit.
auto &spare_stacks = *new std::vector<char *>;

[[noreturn]] void fail(const char *what, int line)
{
    std::fprintf(stderr, "emulator: %s, at line %d in block (%u, %u, %u)\n", what, line, blockIdx.x,
                 blockIdx.y, blockIdx.z);
    std::abort();
}

void suspend(state now, int line)
{
    running->now = now;
    running->line = line;
    emulator_switch(&running->stack_pointer, scheduler);
}

SWITCH_CONVENTION void fiber_main()
{
    kernel->run(kernel_arguments);
    suspend(state::finished, 0);
}

fiber make_fiber(dim3 index)
{
    if (spare_stacks.empty())
        spare_stacks.push_back(allocate_stack(STACK_SIZE));
    char *stack = spare_stacks.back();
    spare_stacks.pop_back();
    void **frame = reinterpret_cast<void **>(stack + STACK_SIZE) - FRAME_WORDS;
    std::fill(frame, frame + FRAME_WORDS, nullptr);
    frame[RETURN_WORD] = reinterpret_cast<void *>(fiber_main);
    return {stack, static_cast<void *>(frame), index, state::ready, 0, 0, nullptr};
}

dim3 unflatten(size_t index, dim3 size)
{
    return {unsigned(index % size.x), unsigned(index / size.x % size.y),
            unsigned(index / size.x / size.y)};
}

struct ordering {
    std::string name = setting("EMULATED_ORDER", "shuffled");
    std::minstd_rand random; // NOLINT: a fixed seed is wanted

    size_t blocks_in_flight() const
    {
        return name == "forward" ? 1 : name == "reverse" ? 4 : 12;
    }

    std::vector<unsigned> of(size_t count)
    {
        std::vector<unsigned> order(count);
        std::iota(order.begin(), order.end(), 0u);
        if (name == "reverse")
            std::reverse(order.begin(), order.end());
        else if (name != "forward")
            std::shuffle(order.begin(), order.end(), random);
        return order;
    }
};

// If every unfinished fiber has come to the meeting, they all go on.
bool release(fiber *begin, fiber *end, state meeting)
{
    const fiber *first = nullptr;
    for (const fiber *one = begin; one < end; one++) {
        if (one->now == state::finished)
            continue;
        if (one->now != meeting)
            return false;
        first = first ? first : one;
        if (one->line != first->line)
            fail("threads wait at different meetings", one->line);
    }
    for (fiber *one = begin; one < end; one++)
        one->now = one->now == meeting ? state::ready : one->now;
    return first != nullptr;
}

void run_warp(block_run &block, size_t warp, const std::vector<unsigned> &lane_order)
{
    fiber *lanes = &block.fibers[warp * WARP];
    const size_t count = std::min<size_t>(WARP, block.fibers.size() - warp * WARP);
    for (;;) {
        for (const unsigned lane : lane_order) {
            if (lane >= count || lanes[lane].now > state::paused)
                continue;
            running = &lanes[lane];
            threadIdx = running->index;
            emulator_switch(&scheduler, running->stack_pointer);
        }
        if (!release(lanes, lanes + count, state::at_warp_meeting))
            return;
        for (size_t lane = 0; lane < count; lane++) {
            block.exchanged[warp * WARP + lane] =
                lanes[lane].now == state::ready ? lanes[lane].brought : 0;
            lanes[lane].exchanged = &block.exchanged[warp * WARP];
        }
    }
}

// Runs a block up to its next barrier. Returns whether it has finished.
bool run_turn(block_run &block, ordering &order)
{
    blockIdx = block.index;
    running_block = &block;
    copy_unchecked(kernel->shared_begin, block.shared.data(), block.shared.size());
    const std::vector<unsigned> lane_order = order.of(WARP);
    for (const unsigned warp : order.of((block.fibers.size() + WARP - 1) / WARP))
        run_warp(block, warp, lane_order);
    copy_unchecked(block.shared.data(), kernel->shared_begin, block.shared.size());

    fiber *begin = block.fibers.data(), *end = begin + block.fibers.size();
    if (release(begin, end, state::at_block_meeting) ||
        std::any_of(begin, end, [](const fiber &one) { return one.now == state::paused; }))
        return false;
    for (const fiber &one : block.fibers)
        if (one.now != state::finished)
            fail("some threads never come to a meeting", one.line);
    for (const fiber &one : block.fibers)
        spare_stacks.push_back(one.stack);
    return true;
}

std::unique_ptr<block_run> start_block(dim3 index, size_t dynamic_bytes)
{
    const size_t threads = size_t(blockDim.x) * blockDim.y * blockDim.z;
    auto block = std::make_unique<block_run>();
    block->index = index;
    block->fibers.reserve(threads);
    for (size_t thread = 0; thread < threads; thread++)
        block->fibers.push_back(make_fiber(unflatten(thread, blockDim)));
    block->exchanged.resize(threads + WARP);
    // NaN as a float, and -1 as an index.
    block->shared.assign(size_t(kernel->shared_end - kernel->shared_begin), char(0xff));
    block->dynamic_shared.assign(dynamic_bytes, char(0xff));
    return block;
}
} // namespace

void run_grid(const twin &launched, dim3 grid, dim3 block, size_t dynamic_bytes, void **arguments)
{
    kernel = &launched;
    kernel_arguments = arguments;
    gridDim = grid;
    blockDim = block;
    std::vector<char> bss(size_t(launched.shared_end - launched.shared_begin));
    copy_unchecked(bss.data(), launched.shared_begin, bss.size());

    ordering order;
    const std::vector<unsigned> waiting = order.of(size_t(grid.x) * grid.y * grid.z);
    std::vector<std::unique_ptr<block_run>> in_flight;
    for (size_t started = 0, turn = 0; started < waiting.size() || !in_flight.empty(); turn++) {
        while (started < waiting.size() && in_flight.size() < order.blocks_in_flight())
            in_flight.push_back(start_block(unflatten(waiting[started++], grid), dynamic_bytes));
        const size_t next = (order.name == "shuffled" ? order.random() : turn) % in_flight.size();
        if (run_turn(*in_flight[next], order))
            in_flight.erase(in_flight.begin() + long(next));
    }
    copy_unchecked(launched.shared_begin, bss.data(), bss.size());
    kernel = nullptr;
}

void meet_block(int line)
{
    suspend(state::at_block_meeting, line);
}

const unsigned long long *meet_warp(int line, unsigned mask, unsigned long long value)
{
    if (mask != 0xffffffffu)
        fail("only whole warps can meet here", line);
    running->brought = value;
    suspend(state::at_warp_meeting, line);
    return running->exchanged;
}

void let_others_run()
{
    suspend(state::paused, 0);
}

void *dynamic_shared()
{
    return running_block->dynamic_shared.data();
}
} // namespace emulator
