// Package app is the chat's backend. It says who may do what by signing tokens, and no chat line passes through it.
//
// A payload cannot prove who sent it, but a channel can. So each user publishes to a channel of their own:
//
//	chat/ROOM/USER    that user's lines; everybody in the room subscribes to chat/ROOM/*
//	chat/ROOM/server  the backend's lines
//	online/ROOM       no messages, only presence
package app

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"
	"github.com/redis/go-redis/v9"
)

// KeptChannels is what the nodes need as --history.
const KeptChannels = "chat/*"

const maxTextRunes = 40

//go:embed page
var files embed.FS

// escapeGlob makes text match only itself. Without it, a room named * would open every room.
var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace

// Options is what the backend needs.
type Options struct {
	// Secret is the nodes' --token-secret.
	Secret string
	// TokenLifetime is how long a user keeps a room after losing the right to it.
	TokenLifetime time.Duration
	// Publisher is a client of any node.
	Publisher *redis.Client
}

type backend struct {
	Options
	guests *guests
}

// New serves the page and its API. A proxy must serve the nodes' /ws and /grapevine.js on the same origin.
func New(options Options) http.Handler {
	b := &backend{Options: options, guests: newGuests()}
	page, _ := fs.Sub(files, "page") // fails only for a malformed name
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.HandleFunc("POST /api/login", b.guests.login)
	routes.HandleFunc("POST /api/token", b.inRoom(b.token))
	routes.HandleFunc("POST /api/roll", b.inRoom(b.roll))
	return routes
}

// inRoom admits a user to the room that a request names. Here every room is open to every
// guest. Your own rules go in this place, and they are applied again at each refresh of a token.
func (b *backend) inRoom(serve func(w http.ResponseWriter, r *http.Request, user, room string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 4<<10)
		user, loggedIn := b.guests.user(r)
		switch room := r.FormValue("room"); {
		case !loggedIn:
			http.Error(w, "log in first", http.StatusUnauthorized)
		case room == "" || !isShortText(room) || strings.Contains(room, "/"): // or chat/a/* would match the room a/b
			http.Error(w, fmt.Sprintf("a room's name has 1 to %d characters, and no slash", maxTextRunes), http.StatusBadRequest)
		default:
			serve(w, r, user, room)
		}
	}
}

// token answers with a token for one room, and the names that it covers.
func (b *backend) token(w http.ResponseWriter, r *http.Request, user, room string) {
	status := r.FormValue("status")
	if !isShortText(status) {
		http.Error(w, fmt.Sprintf("a status has at most %d characters", maxTextRunes), http.StatusBadRequest)
		return
	}
	lines, own, online := escapeGlob("chat/"+room+"/")+"*", "chat/"+room+"/"+user, "online/"+room
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"sub":       user,
		"exp":       time.Now().Add(b.TokenLifetime).Unix(),
		"subscribe": []string{lines, escapeGlob(online)},
		"publish":   []string{escapeGlob(own)},
		"info":      map[string]string{"status": status},
	}).SignedString([]byte(b.Secret))
	if err != nil {
		fail(w, "cannot sign a token", err)
		return
	}
	reply(w, map[string]string{"token": token, "user": user, "lines": lines, "own": own, "online": online})
}

// roll publishes with an ordinary Redis client, to a channel that no token covers, so nobody can cheat.
func (b *backend) roll(w http.ResponseWriter, r *http.Request, user, room string) {
	line := fmt.Sprintf("%s rolled a %d", user, 1+rand.IntN(6))
	if err := b.Publisher.Publish(r.Context(), "chat/"+room+"/server", line).Err(); err != nil {
		fail(w, "cannot publish", err)
		return
	}
	reply(w, map[string]string{})
}

func isShortText(text string) bool {
	return utf8.ValidString(text) && utf8.RuneCountInString(text) <= maxTextRunes
}

func reply(w http.ResponseWriter, fields map[string]string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(fields) // fails only if the browser has gone
}

func fail(w http.ResponseWriter, what string, err error) {
	log.Printf("%s: %v", what, err)
	http.Error(w, what, http.StatusInternalServerError)
}
