//! Matches wording in normalised text, where a line may break anywhere, even inside a word.

/// Longer than any name that the API server accepts, with room for a URL.
const MAX_VALUE: usize = 1024;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl Cursor<'_> {
    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    pub fn skip(&mut self, test: impl Fn(u8) -> bool) -> bool {
        let start = self.at;
        while self.peek().is_some_and(&test) {
            self.at += 1;
        }
        self.at > start
    }

    pub fn skip_blank(&mut self) -> bool {
        self.skip(is_blank)
    }

    /// Moves past the phrase if it comes next. Blanks do not count, on either side.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        for byte in phrase.bytes().filter(|byte| *byte != b' ') {
            ahead.skip_blank();
            if ahead.peek() != Some(byte) {
                return false;
            }
            ahead.at += 1;
        }
        *self = ahead;
        true
    }

    pub fn expect(&mut self, phrase: &str) -> Option<()> {
        self.eat(phrase).then_some(())
    }

    pub fn sees(mut self, phrase: &str) -> bool {
        self.eat(phrase)
    }

    /// Moves past the first of the phrases to start within so many bytes, and tells which it is.
    pub fn seek<'p>(&mut self, phrases: &[&'p str], within: usize) -> Option<&'p str> {
        (self.at..self.text.len().min(self.at + within)).find_map(|at| {
            let mut ahead = Self { at, ..*self };
            let phrase =
                phrases.iter().find(|phrase| phrase.as_bytes()[0] == self.text[at] && ahead.eat(phrase))?;
            *self = ahead;
            Some(*phrase)
        })
    }

    /// CSV doubles quotes, and some loggers swap them for another kind.
    pub fn skip_quotes(&mut self) -> bool {
        self.skip_blank();
        self.peek().is_some_and(is_quote) && self.skip(|byte| is_quote(byte) || byte == b'\n')
    }

    /// A quoted string that is not empty, or a bare word where a logger has dropped the quotes.
    pub fn value(&mut self) -> Option<String> {
        self.skip_blank();
        let Some(quote) = self.peek().filter(|byte| is_quote(*byte)) else {
            return self.take(|byte| !is_blank(byte) && !is_quote(byte));
        };
        self.skip_quotes();
        let value = self.take(|byte| byte != quote)?;
        self.peek()?;
        self.skip(|byte| byte == quote);
        Some(value)
    }

    /// The bytes that pass the test, without line breaks. `None` if there are none, or too many.
    pub fn take(&mut self, test: impl Fn(u8) -> bool) -> Option<String> {
        let run = self.text[self.at..].iter().take(MAX_VALUE).take_while(|byte| test(**byte)).count();
        self.at += run;
        Some(joined(&self.text[self.at - run..self.at])).filter(|value| !value.is_empty() && run < MAX_VALUE)
    }
}

pub fn joined(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\n', "")
}

pub fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\n'
}

pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

/// Whether a resource, group or namespace may hold it.
pub fn is_naming(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'.'
}
