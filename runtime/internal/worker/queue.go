package worker

import "slices"

// A queue is a tree in which the groups of each level take turns: profiles, then the callers of one
// profile, then the tasks of one caller. So a long line delays each of its neighbours by one job.
type queue struct {
	key    string
	groups []*queue // The next to be served is first. None is empty.
	turns  []*turn  // Only a leaf has these, oldest first.
}

func (q *queue) find(key string) int {
	return slices.IndexFunc(q.groups, func(group *queue) bool { return group.key == key })
}

func (q *queue) add(t *turn, path []string) {
	if len(path) == 0 {
		q.turns = append(q.turns, t)
		return
	}
	i := q.find(path[0])
	if i < 0 {
		i = len(q.groups)
		q.groups = append(q.groups, &queue{key: path[0]})
	}
	q.groups[i].add(t, path[1:])
}

// first returns the turn that is next in a queue that is not empty.
func (q *queue) first() *turn {
	if len(q.turns) > 0 {
		return q.turns[0]
	}
	return q.groups[0].first()
}

// remove takes out a turn. If it was served, each group that it was in goes to the back.
func (q *queue) remove(t *turn, path []string, served bool) {
	if len(path) == 0 {
		i := slices.Index(q.turns, t)
		q.turns = slices.Delete(q.turns, i, i+1)
		return
	}
	i := q.find(path[0])
	group := q.groups[i]
	group.remove(t, path[1:], served)
	switch {
	case len(group.groups) == 0 && len(group.turns) == 0:
		q.groups = slices.Delete(q.groups, i, i+1)
	case served:
		q.groups = append(slices.Delete(q.groups, i, i+1), group)
	}
}
