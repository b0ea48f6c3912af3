// Hands energies and atoms to the files (md/recorder.h).
#include "md/rank.h"

bool simulation_has_domain(const Simulation *s, const Comm **domains)
{
    *domains = s->ranks.domains;
    return s->domain != NULL;
}

Frame simulation_frame(Simulation *s, int64_t step, unsigned vectors)
{
    const Atoms *atoms = &s->atoms;
    const Float4 *arrays[] = {[FRAME_X] = atoms->xq, [FRAME_V] = atoms->velocity, [FRAME_F] = atoms->force};
    const int slots = atoms_home_slots(atoms);
    Frame frame = {step, s->box, slots, .id = PINNED_RESERVE(s->device, s->frames.id, slots)};
    stream_download(s->streams.local, s->frames.id, atoms->id, 0, slots * sizeof(int));
    for (FrameVector v = 0; v < FRAME_VECTORS; v++)
        if (vectors >> v & 1) {
            frame.vector[v] = PINNED_RESERVE(s->device, s->frames.vector[v], slots);
            stream_download(s->streams.local, s->frames.vector[v], arrays[v], 0, slots * sizeof(Float4));
        }
    stream_wait(s->streams.local);
    domain_origin(s->domain, &frame.box, frame.origin);
    return frame;
}

void simulation_record(Simulation *s, Recorder recorder)
{
    s->frames.recorder = recorder;
}

void frames_take_energies(Simulation *s, const Energies *energies, bool last)
{
    const Recorder *recorder = &s->frames.recorder;
    if (!recorder->context)
        return;
    recorder->energies(recorder->context, energies, last);
    lap(s, STAGE_OUTPUT);
}

int frames_attend(Simulation *s)
{
    const Recorder *recorder = &s->frames.recorder;
    if (!recorder->context)
        return 0;
    const RecorderWishes wishes = recorder->search(recorder->context);
    lap(s, STAGE_OUTPUT);
    return wishes.stop ? VOTE_OUTPUT | VOTE_HURRY : 0;
}
