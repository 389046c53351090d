package sandbox

import (
	"reflect"
	"sort"

	lua "github.com/yuin/gopher-lua"
)

// arrayLimit is the lowest index that gopher-lua keeps in a table's map. Below it, it
// allocates every slot up to the index, so by default t[60000000] = 1 takes a gigabyte.
// This keeps one assignment to 2 MB, at the price of slower lists beyond it.
const arrayLimit = 1 << 17

func init() { lua.MaxArrayIndex = arrayLimit }

// maxResults is the most values that a library function returns, as in Lua.
const maxResults = 8000

// NewTable returns a table with room for a list of n values.
func NewTable(n int) *lua.LTable { return (*lua.LState).CreateTable(nil, min(n, arrayLimit), 0) }

// NewRecord returns a table with room for n named fields.
func NewRecord(n int) *lua.LTable { return (*lua.LState).CreateTable(nil, 0, max(n, 1)) }

// At returns t[i], without metamethods.
func At(t *lua.LTable, i int) lua.LValue {
	if 0 < i && i < arrayLimit {
		return t.RawGetInt(i)
	}
	return t.RawGetH(lua.LNumber(i))
}

// shortArray is the most slots that Length may walk over.
const shortArray = 64

// arrayField is where a table keeps the slots of its list, whose number gopher-lua does not tell.
var arrayField = func() int {
	field, _ := reflect.TypeFor[lua.LTable]().FieldByName("array")
	return field.Index[0]
}()

func slotCount(t *lua.LTable) int { return reflect.ValueOf(t).Elem().Field(arrayField).Len() }

// fieldAfter is Lua's next. If table.remove has cut the list to below the key,
// gopher-lua would skip the first field that follows the list.
func fieldAfter(t *lua.LTable, key lua.LValue) (lua.LValue, lua.LValue) {
	if n, ok := key.(lua.LNumber); ok && 0 < n && n < arrayLimit && n == lua.LNumber(int(n)) {
		if slots := slotCount(t); slots == 0 {
			key = lua.LNil
		} else if int(n) > slots {
			key = lua.LNumber(slots)
		}
	}
	return t.Next(key)
}

// Length is Lua's #, which gopher-lua ends at arrayLimit.
func Length(t *lua.LTable) int {
	slots := slotCount(t)
	present, absent := 0, slots
	switch {
	case slots <= shortArray:
		return t.Len()
	case At(t, slots) == lua.LNil: // t.Len would walk over every slot that has been emptied
	case slots < arrayLimit-1:
		return slots
	default:
		for present, absent = slots, slots+1; absent < 1<<30 && At(t, absent) != lua.LNil; {
			present, absent = absent, 2*absent
		}
	}
	return present + sort.Search(absent-present-1, func(i int) bool { return At(t, present+1+i) == lua.LNil })
}

// index returns an argument as the C int that Lua makes of it.
func index(L *lua.LState, n, otherwise int) int {
	return int(int32(OptionalInt(L, n, int64(otherwise))))
}

func (m *Machine) openTables() {
	m.SetLibrary("table", m.Table(Functions{
		"insert": m.insert, "remove": m.remove, "concat": m.concat, "sort": m.sort, "maxn": m.maxn,
		"foreach": m.foreach, "foreachi": m.foreachi,
		"getn": func(L *lua.LState) int { return Return(L, lua.LNumber(Length(Table(L, 1)))) },
		"setn": func(L *lua.LState) int { return Raisef(L, "'setn' is obsolete") },
	}))
}

func (m *Machine) insert(L *lua.LState) int {
	t := m.writable(L, 1)
	end := Length(t) + 1
	switch L.GetTop() {
	case 2:
		t.RawSetInt(end, L.Get(2))
	case 3:
		place := int(int32(Int(L, 2)))
		for i := end; i > place; i-- {
			m.Step()
			t.RawSetInt(i, At(t, i-1))
		}
		t.RawSetInt(place, L.Get(3))
	default:
		Raisef(L, "wrong number of arguments to 'insert'")
	}
	return 0
}

func (m *Machine) remove(L *lua.LState) int {
	t := m.writable(L, 1)
	last := Length(t)
	place := index(L, 2, last)
	if place < 1 || place > last {
		return 0
	}
	if last < arrayLimit-1 {
		return Return(L, t.Remove(place))
	}
	removed := At(t, place)
	for i := place; i <= last; i++ {
		m.Step()
		t.RawSetInt(i, At(t, i+1))
	}
	return Return(L, removed)
}

func (m *Machine) concat(L *lua.LState) int {
	t, separator, text := Table(L, 1), optionalString(L, 2, ""), m.NewText()
	for i, last := index(L, 3, 1), index(L, 4, Length(t)); i <= last; i++ {
		m.Step()
		part, ok := ToString(At(t, i))
		if !ok {
			Raisef(L, "invalid value (%s) at index %d in table for 'concat'", At(t, i).Type(), i)
		}
		if text.Add(part); i < last {
			text.Add(separator)
		}
	}
	return Return(L, lua.LString(text.Bytes))
}

func (m *Machine) sort(L *lua.LState) int {
	t, less := m.writable(L, 1), L.LessThan
	if L.Get(2) != lua.LNil {
		f := function(L, 2)
		less = func(a, b lua.LValue) bool { return lua.LVAsBool(call(L, f, a, b)) }
	}
	m.Reserve(16 * int64(Length(t)))
	values := make([]lua.LValue, Length(t))
	for i := range values {
		values[i] = At(t, i+1)
	}
	sort.Slice(values, func(i, j int) bool {
		m.Step()
		return less(values[i], values[j])
	})
	for i, v := range values {
		t.RawSetInt(i+1, v)
	}
	return 0
}

func (m *Machine) maxn(L *lua.LState) int {
	var highest lua.LNumber
	Table(L, 1).ForEach(func(key, _ lua.LValue) {
		if n, ok := key.(lua.LNumber); ok {
			highest = max(highest, n)
		}
	})
	return Return(L, highest)
}

func (m *Machine) foreach(L *lua.LState) int {
	f := function(L, 2)
	for key, value := range m.Pairs(Table(L, 1)) {
		if result := call(L, f, key, value); result != lua.LNil {
			return Return(L, result)
		}
	}
	return 0
}

func (m *Machine) foreachi(L *lua.LState) int {
	t, f := Table(L, 1), function(L, 2)
	for i := range Length(t) {
		m.Step()
		if result := call(L, f, lua.LNumber(i+1), At(t, i+1)); result != lua.LNil {
			return Return(L, result)
		}
	}
	return 0
}

// Pairs yields a table's fields: its list, and then the rest in the order in which they were added.
func (m *Machine) Pairs(t *lua.LTable) func(yield func(key, value lua.LValue) bool) {
	return func(yield func(key, value lua.LValue) bool) {
		t := m.Contents(t)
		for key, value := t.Next(lua.LNil); key != lua.LNil && yield(key, value); key, value = fieldAfter(t, key) {
			m.Step()
		}
	}
}

func unpack(L *lua.LState) int {
	t := Table(L, 1)
	first, last := index(L, 2, 1), index(L, 3, Length(t))
	if int64(last)-int64(first)+1+int64(L.GetTop()) > maxResults {
		Raisef(L, "too many results to unpack")
	}
	for i := first; i <= last; i++ {
		L.Push(At(t, i))
	}
	return max(last-first+1, 0)
}
