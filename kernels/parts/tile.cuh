// A tile of places and channels in shared memory. It turns a corner: a kernel works on it with its
// lanes across the channels, and it moves to or from a tensor in whichever order suits that.
#ifndef RT_TILE_CUH
#define RT_TILE_CUH

#include "kernels/base/device.cuh"
#include "kernels/parts/packing.h"

// With smaller tiles than it was launched for, a block takes two.
constexpr int TILE_CHANNELS = RT_TILE_CHANNELS(RT_IS_TURING ? RT_F64 : RT_TYPE);
constexpr int TILE_STEPS = RT_TILE_PLACES * TILE_CHANNELS / RT_TILE_THREADS;
// While a kernel works on a tile, a warp has some places, and a lane every 32nd channel.
constexpr int WARP_PLACES = RT_TILE_PLACES * RT_WARP / RT_TILE_THREADS;
constexpr int LANE_CHANNELS = TILE_CHANNELS / RT_WARP;

struct rt_tile {
    rt_real values[RT_TILE_PLACES][TILE_CHANNELS + 1];
    rt_i64 place_offsets[RT_TILE_PLACES], channel_offsets[TILE_CHANNELS];
};

RT_FN rt_i64 first_place_of_tile()
{
    return (rt_i64)blockIdx.x * RT_TILE_PLACES;
}

// Points the tile at some channels of a tensor. It starts and ends with a barrier.
RT_FN void aim_tile(rt_tile &tile, const rt_packing &p, rt_i64 first_channel)
{
    __syncthreads();
    const int place = (int)threadIdx.x - TILE_CHANNELS;
    if (place < 0)
        tile.channel_offsets[threadIdx.x] = rt_channel_offset(&p, first_channel + threadIdx.x);
    else if (place < RT_TILE_PLACES)
        tile.place_offsets[place] = rt_place_offset(&p, first_place_of_tile() + place);
    __syncthreads();
}

// Calls work(first channel) for each of the block's tiles, which is aimed at `p` by then.
template <typename Work> RT_FN void for_block_tiles(rt_tile &tile, const rt_packing &p, Work work)
{
    for (rt_i64 first = (rt_i64)blockIdx.y * TILE_CHANNELS; first < p.channels;
         first += (rt_i64)gridDim.y * TILE_CHANNELS) {
        aim_tile(tile, p, first);
        work((int)first);
    }
}

// A thread's walk over a tile: it stays on a place and steps over the channels, or the reverse.
struct tile_walk {
    rt_real *values;
    const rt_i64 *offsets;
    rt_i64 own_offset;
    int value_step, offset_step;
};

RT_FN tile_walk walk_of(rt_tile &tile, const rt_packing &p)
{
    if (p.tensor.view.stride[1] == 1) {
        const int channel = threadIdx.x % TILE_CHANNELS, place = threadIdx.x / TILE_CHANNELS;
        constexpr int STEP = RT_TILE_THREADS / TILE_CHANNELS;
        return {&tile.values[place][channel], &tile.place_offsets[place],
                tile.channel_offsets[channel], STEP * (TILE_CHANNELS + 1), STEP};
    }
    const int place = threadIdx.x % RT_TILE_PLACES, channel = threadIdx.x / RT_TILE_PLACES;
    constexpr int STEP = RT_TILE_THREADS / RT_TILE_PLACES;
    return {&tile.values[place][channel], &tile.channel_offsets[channel], tile.place_offsets[place],
            STEP, STEP};
}

// The usual tile has all its channels, evenly spaced, in a tensor whose places lie closer together
// than they do. It moves at a third of the instructions.
RT_FN bool is_plain_tile(const rt_tile &tile, const rt_packing &p)
{
    const rt_i64 stride = p.tensor.view.stride[1], last = tile.channel_offsets[TILE_CHANNELS - 1];
    return stride > 1 && rt_is_somewhere(last) &&
           last - tile.channel_offsets[0] == (TILE_CHANNELS - 1) * stride;
}

constexpr int PLAIN_STEP = RT_TILE_THREADS / RT_TILE_PLACES;

// What the tensor lacks becomes 0.
RT_FN void load_tile(rt_tile &tile, const rt_packing &p)
{
    constexpr int AT_ONCE = 16;
    const tile_walk walk = walk_of(tile, p);
    const rt_scalar *tensor = (const rt_scalar *)p.tensor.view.data;
    if (is_plain_tile(tile, p) && rt_is_somewhere(walk.own_offset)) {
        const rt_scalar *source = tensor + (walk.own_offset + walk.offsets[0]);
        rt_scalar loaded[TILE_STEPS];
        RT_UNROLL
        for (int i = 0; i < TILE_STEPS; i++)
            loaded[i] = source[i * PLAIN_STEP * p.tensor.view.stride[1]];
        RT_UNROLL
        for (int i = 0; i < TILE_STEPS; i++)
            walk.values[i * PLAIN_STEP] = rt_widen(loaded[i]);
        return;
    }
    RT_NO_UNROLL
    for (int first = 0; first < TILE_STEPS; first += AT_ONCE) {
        rt_scalar loaded[AT_ONCE];
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const rt_i64 at = walk.own_offset + walk.offsets[(first + i) * walk.offset_step];
            loaded[i] = rt_is_somewhere(at) ? tensor[at] : 0;
        }
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            walk.values[(first + i) * walk.value_step] = rt_widen(loaded[i]);
    }
}

// Calls visit(element, its value in the tile) for each element that the tensor has.
template <typename Element, typename Visit>
RT_FN void visit_tile(rt_tile &tile, const rt_packing &p, Visit visit)
{
    const tile_walk walk = walk_of(tile, p);
    Element *tensor = (Element *)p.tensor.view.data;
    if (!rt_is_somewhere(walk.own_offset))
        return;
    if (is_plain_tile(tile, p)) {
        Element *target = tensor + (walk.own_offset + walk.offsets[0]);
        RT_UNROLL_BY(8)
        for (int i = 0; i < TILE_STEPS; i++)
            visit(target[i * PLAIN_STEP * p.tensor.view.stride[1]], walk.values[i * PLAIN_STEP]);
        return;
    }
    RT_UNROLL_BY(4)
    for (int i = 0; i < TILE_STEPS; i++) {
        const rt_i64 at = walk.own_offset + walk.offsets[i * walk.offset_step];
        if (rt_is_somewhere(at))
            visit(tensor[at], walk.values[i * walk.value_step]);
    }
}

RT_FN void store_tile(rt_tile &tile, const rt_packing &p)
{
    visit_tile<rt_scalar>(tile, p,
                          [](rt_scalar &element, rt_real value) { element = rt_narrow(value); });
}

// Calls visit(value, offset in the packed copy, place in the tile) for each element that the copy
// has.
template <typename Visit>
RT_FN void for_packed_elements(rt_tile &tile, const rt_packing &p, int first_channel, Visit visit)
{
    constexpr int STEP = RT_TILE_THREADS / TILE_CHANNELS;
    const int channel = threadIdx.x % TILE_CHANNELS, first = threadIdx.x / TILE_CHANNELS;
    const rt_i64 places_left = p.places - first_place_of_tile();
    const int places = places_left < RT_TILE_PLACES ? (int)places_left : RT_TILE_PLACES;
    const rt_i64 corner = first_place_of_tile() * p.channels + first_channel + channel;
    if (first_channel + channel >= p.channels)
        return;
    RT_UNROLL_BY(8)
    for (int place = first; place < places; place += STEP)
        visit(tile.values[place][channel], corner + (rt_i64)place * p.channels, place);
}

// Writes the tensor from its packed copy, whose elements read(offset, place in the tile) gives.
template <typename Read> RT_FN void unpack_tiles(const rt_packing &p, Read read)
{
    __shared__ rt_tile tile;
    for_block_tiles(tile, p, [&](int first_channel) {
        for_packed_elements(tile, p, first_channel,
                            [&](rt_real &value, rt_i64 at, int place) { value = read(at, place); });
        __syncthreads();
        store_tile(tile, p);
    });
}

#endif
