package schema

// PropertyNames yields the name of each property at any depth of a shape. A name may come more than once.
func (s *Shape) PropertyNames(yield func(string) bool) {
	queue, seen := []*Shape{s}, map[*Shape]bool{s: true}
	for i := 0; i < len(queue); i++ {
		for _, p := range queue[i].Properties {
			if !yield(p.Name) {
				return
			}
		}
		for child := range queue[i].children() {
			if !seen[child] {
				queue = append(queue, child)
				seen[child] = true
			}
		}
	}
}
