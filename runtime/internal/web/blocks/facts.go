package blocks

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for item := range strings.SplitSeq(list, ",") {
		set[strings.TrimSpace(item)] = true
	}
	return set
}

var (
	states = setOf(`operational, degraded, degraded performance, partial outage, major outage, minor outage, outage,
		under maintenance, maintenance, downtime, disruption, service disruption, no issues, no known issues, healthy,
		unhealthy, investigating, identified, monitoring, resolved, all systems operational, partial system outage,
		betriebsbereit, störung, wartung, ausfall, eingeschränkt, opérationnel, dégradé, panne, panne partielle,
		panne majeure, operativo, operando, degradado, interrupción, mantenimiento, manutenção, manutenzione,
		работает, сбой, hoạt động, bảo trì, gián đoạn, 正常, 稼働中, 正常稼働, 障害, メンテナンス中, 故障, 维护中, 정상, 장애, 점검 중`)
	shortStates = setOf(`up, down, ok, online, offline, available, unavailable, normal, good, slow, running, stopped,
		passing, failing, error, warning, unknown, verfügbar, gestört, disponible, indisponible, ✓, ✗, ✅, ❌, 🟢, 🟡, 🔴`)
	currencies = setOf(`usd, eur, gbp, chf, jpy, cny, rmb, inr, cad, aud, nzd, brl, mxn, sek, nok, dkk, pln, czk, huf,
		vnd, vnđ, krw, rub, idr, sgd, hkd, zar, aed, kr, zł, kč, ft, đ, rp, rs, tl, lei, руб, грн, euro,
		euros, dollars, 円, 元, 원, 万円, ريال`)
)

// isStatus reports whether text is nothing but the state of a service, such as "Degraded performance".
func isStatus(text string) bool {
	return len(text) <= 32 && states[strings.ToLower(strings.TrimSpace(text))]
}

// HasStatus reports whether a block gives the state of a service, in an element of its own or at the
// end of a short line.
func (p *Page) HasStatus(b *Block) bool {
	return (b.LinkWords < b.Words || b.Links == 1 && b.to-b.from > 1) && p.hasState(b, isStatus)
}

// HasShortStatus is HasStatus for words such as "up", which are a state only on a status page.
func (p *Page) HasShortStatus(b *Block) bool {
	isShortStatus := func(text string) bool {
		return shortStates[strings.ToLower(strings.TrimSpace(text))] || isStatus(text)
	}
	return b.Words <= 12 && (b.LinkWords < b.Words || b.to-b.from > 1) && p.hasState(b, isShortStatus)
}

func (p *Page) hasState(b *Block, isState func(text string) bool) bool {
	if b.Kind == Code {
		return false
	}
	for _, s := range p.spans[b.from:b.to] {
		text := s.text
		if b.Words <= 8 {
			text = strings.TrimLeft(text[strings.LastIndexAny(text, ":-")+1:], "–—·( ")
		}
		if isState(strings.TrimSuffix(text, ")")) {
			return true
		}
	}
	return false
}

// HasPrice reports whether text has a number next to a currency's sign or name.
func HasPrice(text []byte) bool {
	for {
		start := bytes.IndexAny(text, "0123456789")
		if start < 0 {
			return false
		}
		before := bytes.TrimRightFunc(text[:start], unicode.IsSpace)
		text = bytes.TrimLeft(text[start:], "0123456789.,-")
		after := bytes.TrimLeftFunc(text, unicode.IsSpace)
		left, _ := utf8.DecodeLastRune(before)
		right, _ := utf8.DecodeRune(after)
		if unicode.Is(unicode.Sc, left) || unicode.Is(unicode.Sc, right) || right == '円' || right == '元' || right == '원' ||
			isCurrencyName(before[len(bytes.TrimRightFunc(before, unicode.IsLetter)):]) ||
			isCurrencyName(after[:len(after)-len(bytes.TrimLeftFunc(after, unicode.IsLetter))]) {
			return true
		}
	}
}

func isCurrencyName(word []byte) bool {
	return len(word) > 0 && len(word) <= 8 && currencies[string(bytes.ToLower(word))]
}
