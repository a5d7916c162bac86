// Lets the program's exceptions pass through a function of ours that has something to undo.
//
// The program's unwinder aborts if it meets a destructor or a catch of ours, since those belong to our
// private C++ runtime. So around a call that may throw, a frame of ours must hold no object with a
// destructor.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace nanwatch {

// Runs `call`, and then `undo`, even if `call` throws. `undo` must not.
void call_then_undo(void (*call)(void*), void (*undo)(void*), void* argument);

// Makes a `Held`, runs call(held), and destroys it, even if `call` throws.
template <class Held, class Call>
void while_holding(Call call) {
  struct Frame {
    Call& call;
    alignas(Held) std::byte bytes[sizeof(Held)];

    static Held& held(void* frame) {
      return *std::launder(reinterpret_cast<Held*>(static_cast<Frame*>(frame)->bytes));
    }
  } frame{call};
  new (frame.bytes) Held;
  call_then_undo([](void* own) { static_cast<Frame*>(own)->call(Frame::held(own)); },
                 [](void* own) { std::destroy_at(&Frame::held(own)); }, &frame);
}

}  // namespace nanwatch
