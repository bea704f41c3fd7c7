// Interprets element-wise programs. A register holds four values for each thread, in shared memory.
#pragma once

#include "common.cuh"

__device__ inline float digamma(float argument) {
  const double pi = 3.141592653589793;
  double x = argument < 0 ? 1.0 - argument : fabs(double(argument)), passed = 0;
  // The recurrence moves the argument up to where the asymptotic series is exact enough.
  for (; x < 8; x += 1) passed += 1 / x;
  const double s = 1 / (x * x);
  const double tail = s * (1. / 12 - s * (1. / 120 - s * (1. / 252 - s * (1. / 240 - s / 132))));
  const double fraction = argument - rintf(argument);
  return float(log(x) - 0.5 / x - tail - passed - (argument < 0 ? pi * cospi(fraction) / sinpi(fraction) : 0));
}

// The long functions have one copy, and not one for each of a thread's values.
__device__ __noinline__ float long_function(Scalar scalar, float a, float b) {
  switch (scalar) {
    case Scalar::Ln1p:
      return log1pf(a);
    case Scalar::Sin:
      return sinf(a);
    case Scalar::Cos:
      return cosf(a);
    case Scalar::Atan:
      return atanf(a);
    case Scalar::Erf:
      return erff(a);
    case Scalar::LnGamma:
      return lgammaf(a);
    case Scalar::Digamma:
      return digamma(a);
    default:
      return powf(a, b);
  }
}

__device__ inline float tanh_slope(float x) {
  const float decay = expf(-2 * fabsf(x)), root = 0.5f * decay + 0.5f;
  return decay / (root * root);
}

// `listing` holds the input ports, the output ports, and then the instructions. The registers are the inputs, the
// outputs, a running sum for each output that is a single value, and then the program's own. Such an output has a
// value for each segment of the column.
struct Map {
  const u64* listing;
  u64 inputs, outputs, instructions;
  u64 columns, len;
  // A team of `width` threads works through `segment` values of a column. Only `active` threads of a block have room
  // for their registers.
  u64 width, segment, active;

  struct Port {
    u32 distance;
    unsigned short is_single, accumulate;
  };

  struct Instruction {
    unsigned short scalar, to;
    union {
      unsigned char from[4];
      float constant;
    };
  };

  // What one thread works on: value `i` of a register is value `first + i * width` of the column.
  struct Pass {
    const Map& map;
    const Port* ports;
    float4* registers;
    u32 pitch, width;
    u64 column, first, end;

    __device__ float4& operator[](u32 number) const { return registers[number * pitch]; }
    __device__ bool has(u32 i) const { return first + i * width < end; }

    __device__ float* address(u32 number) const {
      const Port port = ports[number];
      return reinterpret_cast<Table>(map.listing - port.distance)[column] + (port.is_single ? 0 : first);
    }
  };

  __device__ void run(const Share& share) const {
    const u32 ports = u32(inputs + outputs), words = ports + u32(instructions);
    u64* const copy = reinterpret_cast<u64*>(share.shared);
    for (u32 word = threadIdx.x; word < words; word += THREADS) copy[word] = listing[word];
    if (threadIdx.x == 0) share.resident->first = nullptr;
    __syncthreads();
    if (threadIdx.x >= active) return;

    const Team team(share, u32(width));
    float4* const registers = reinterpret_cast<float4*>(copy + words + words % 2) + threadIdx.x;
    const u64 segments = (len + segment - 1) / segment;
    for (u64 job = share.thread() / team.width; job < columns * segments; job += active * share.blocks / team.width) {
      const u64 begin = job % segments * segment, end = lesser(begin + segment, len);
      for (u64 start = begin; start < end; start += 4 * team.width) {
        const Pass pass{*this,
                        reinterpret_cast<const Port*>(copy),
                        registers,
                        u32(active),
                        team.width,
                        job / segments,
                        start + team.member,
                        end};
        load(pass);
        for (u32 word = ports; word < words; ++word) step(pass, reinterpret_cast<const Instruction*>(copy)[word]);
        store(pass, team, job % segments, start == begin, start + 4 * team.width >= end);
      }
    }
  }

  __device__ void load(const Pass& pass) const {
    const u32 count = u32(inputs);
    for (u32 first = 0; first < count; first += TOGETHER) {
      const float* sources[TOGETHER];
      float values[TOGETHER][4];
#pragma unroll
      for (u32 p = 0; p < TOGETHER; ++p) sources[p] = pass.address(lesser(first + p, count - 1));
#pragma unroll
      for (u32 p = 0; p < TOGETHER; ++p) {
        if (first + p >= count) break;
        const u32 step = pass.ports[first + p].is_single ? 0 : pass.width;
#pragma unroll
        for (u32 i = 0; i < 4; ++i) values[p][i] = pass.has(i) ? sources[p][i * step] : 0;
      }
#pragma unroll
      for (u32 p = 0; p < TOGETHER; ++p)
        if (first + p < count) pass[first + p] = make_float4(values[p][0], values[p][1], values[p][2], values[p][3]);
    }
  }

  __device__ void store(const Pass& pass, const Team& team, u64 part, bool is_first, bool is_last) const {
    const u32 end = u32(inputs + outputs);
    u32 next_sum = end;
    for (u32 first = u32(inputs); first < end; first += TOGETHER) {
      float* targets[TOGETHER];
#pragma unroll
      for (u32 p = 0; p < TOGETHER; ++p) targets[p] = pass.address(lesser(first + p, end - 1));
#pragma unroll
      for (u32 p = 0; p < TOGETHER; ++p) {
        if (first + p >= end) break;
        const Port port = pass.ports[first + p];
        const float4 result = pass[first + p];
        const float values[4] = {result.x, result.y, result.z, result.w};
        if (!port.is_single) {
#pragma unroll
          for (u32 i = 0; i < 4; ++i)
            if (pass.has(i)) write(targets[p] + i * pass.width, port.accumulate, values[i]);
          continue;
        }
        // A float would stop growing in a long sum.
        double& kept = reinterpret_cast<double&>(pass[next_sum++]);
        float sum = 0;
#pragma unroll
        for (u32 i = 0; i < 4; ++i) sum += pass.has(i) ? values[i] : 0;
        kept = is_first ? sum : kept + sum;
        if (!is_last) continue;
        sum = team.sum(float(kept));
        if (team.member == 0) write(targets[p] + part, port.accumulate, sum);
      }
    }
  }

  __device__ static void step(const Pass& pass, Instruction instruction) {
    const Scalar scalar = Scalar(instruction.scalar);
    float4& to = pass[instruction.to];
#define COMPUTE(arguments, formula)                                                                      \
  {                                                                                                      \
    const float4 x = pass[instruction.from[0]], y = arguments > 1 ? pass[instruction.from[1]] : x;       \
    const float4 z = arguments > 2 ? pass[instruction.from[2]] : x;                                      \
    const auto f = [=](float a, [[maybe_unused]] float b, [[maybe_unused]] float c) { return formula; }; \
    to = make_float4(f(x.x, y.x, z.x), f(x.y, y.y, z.y), f(x.z, y.z, z.z), f(x.w, y.w, z.w));            \
    return;                                                                                              \
  }
    // clang-format off
    switch (scalar) {
      case Scalar::Constant:
        to = make_float4(instruction.constant, instruction.constant, instruction.constant, instruction.constant);
        return;
      case Scalar::Store: COMPUTE(1, a)
      case Scalar::Neg: COMPUTE(1, -a)
      case Scalar::Abs: COMPUTE(1, fabsf(a))
      case Scalar::Rectify: COMPUTE(1, a <= 0 ? 0 : a)
      case Scalar::Sqrt: COMPUTE(1, sqrtf(a))
      case Scalar::Exp: COMPUTE(1, expf(a))
      case Scalar::Ln: COMPUTE(1, logf(a))
      case Scalar::Tanh: COMPUTE(1, tanhf(a))
      case Scalar::Logistic: COMPUTE(1, logistic(a))
      case Scalar::Floor: COMPUTE(1, floorf(a))
      case Scalar::TanhSlope: COMPUTE(1, tanh_slope(a))
      case Scalar::Add: COMPUTE(2, a + b)
      case Scalar::Sub: COMPUTE(2, a - b)
      case Scalar::Mul: COMPUTE(2, a * b)
      case Scalar::Div: COMPUTE(2, a / b)
      case Scalar::AtMost: COMPUTE(2, float(a <= b))
      case Scalar::Equal: COMPUTE(2, float(a == b))
      case Scalar::Select: COMPUTE(3, a != 0 ? b : c)
      default: COMPUTE(2, long_function(scalar, a, b))
    }
      // clang-format on
#undef COMPUTE
  }
};
