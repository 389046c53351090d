package keyspace

func (l *List) clone() Collection {
	clone := new(List)
	for element := range l.Elements() {
		clone.Push(Tail, []byte(element.Name))
	}
	return clone
}

func (s *Set) clone() Collection {
	clone := new(Set)
	for element := range s.Elements() {
		clone.Add([]byte(element.Name))
	}
	return clone
}

func (z *SortedSet) clone() Collection {
	clone := new(SortedSet)
	for element := range z.Elements() {
		clone.Set([]byte(element.Name), element.Score)
	}
	return clone
}

func (h *Hash) clone() Collection {
	clone := new(Hash)
	for element := range h.Elements() {
		clone.Set([]byte(element.Name), []byte(element.Value))
	}
	return clone
}
