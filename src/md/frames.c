// Hands energies and atoms to the files (md/recorder.h).
#include <stdlib.h>

#include "md/rank.h"

bool simulation_has_domain(const Simulation *s, const Comm **domains)
{
    *domains = s->ranks.domains;
    return s->domain != NULL;
}

// A step measures the motion of the centres of mass, and leaves it to the next to remove.
static void remove_drift(Simulation *s, int slots, Float4 *velocity)
{
    float drift[MOST_MOTION_GROUPS][3];
    if (!thermostat_drift(s->dynamics.thermostat, drift))
        return;
    int *indices = stream_read_new(s->streams.local, s->atoms.topology_index, slots, sizeof *indices);
    for (int slot = 0; slot < slots; slot++) {
        if (s->frames.id[slot] < 0 || s->system->topology[indices[slot]].mass == 0)
            continue;
        const float *own = drift[thermostat_motion_group(&s->system->settings, &s->system->topology[indices[slot]])];
        velocity[slot] = with_w(vec_sub(xyz(velocity[slot]), vec3(own[0], own[1], own[2])), 0);
    }
    free(indices);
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
    if (vectors & WITH_V)
        remove_drift(s, slots, s->frames.vector[FRAME_V]);
    if (s->dynamics.barostat)
        barostat_read(s->dynamics.barostat, &frame.box);
    domain_origin(s->domain, &frame.box, frame.origin);
    frame.domain = domain_number(s->domain);
    return frame;
}

void simulation_record(Simulation *s, Recorder recorder)
{
    s->frames.recorder = recorder;
}

bool frames_are_due(const Simulation *s, int64_t step)
{
    const OutputIntervals *every = &s->system->settings.output;
    return s->frames.recorder.context && (frame_vectors_due(every, step) || step_is_due(step, every->compressed));
}

void frames_take_atoms(Simulation *s, int64_t step)
{
    const OutputIntervals *every = &s->system->settings.output;
    lap(s, STAGE_WORK);
    stream_wait(s->streams.local);
    lap(s, STAGE_DEVICE_WAIT);
    const Frame frame =
        simulation_frame(s, step, frame_vectors_due(every, step) | (step_is_due(step, every->compressed) ? WITH_X : 0));
    s->frames.recorder.atoms(s->frames.recorder.context, &frame);
    lap(s, STAGE_OUTPUT);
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
    return (wishes.stop ? VOTE_OUTPUT | VOTE_HURRY : 0) | (wishes.checkpoint ? VOTE_CHECKPOINT : 0);
}

void frames_take_checkpoint(Simulation *s, int64_t step)
{
    const Recorder *recorder = &s->frames.recorder;
    if (!recorder->context)
        return;
    recorder->checkpoint(recorder->context, step);
    lap(s, STAGE_OUTPUT);
}
