//! The walk along one log: chunks are scanned on all cores, and taken in order.
//!
//! A chunk's scan starts at a guess. It counts only if the walk arrives exactly there, and the walk
//! cuts its own scans at the same places, so the outcome is the same for any number of threads.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::order::Order;
use super::reader::{Reader, Source};
use super::resync::{self, Resync};
use super::scan::{Role, Run, Scanned, Stop, scan};
use super::{Code, Loss, Means, Piece, Witnesses, checksums};
use crate::disk::cursor::READ_SIZE;
use crate::disk::surroundings;
use crate::format::codec::SharedScratch;
use crate::format::frame::{self, Fault, Frame};
use crate::threads::{self, lock};
use crate::{BatchHeader, Error, ErrorKind, Scratch};

const CHUNK: u64 = READ_SIZE as u64;
/// What a thread may hold of a stored batch. Larger ones take turns.
const OWN_BATCH: usize = 2 << 20;

/// The bytes that lying lengths may waste, beyond the file's own, before each must prove itself.
const PATIENCE: u64 = 16 << 20;

struct Tools<'a>(Reader<'a>, Scratch);

impl<'a> Tools<'a> {
    fn new(source: &'a Source, scratch: &SharedScratch) -> Self {
        Self(Reader::new(source), scratch.own())
    }

    fn scan(&mut self, witnesses: &Witnesses<'_>, bytes: Range<u64>, largest: usize) -> Scanned {
        scan((&mut self.0, &mut self.1), witnesses, bytes, largest)
    }
}

/// What a walk leaves to say besides its pieces.
#[derive(Debug, Default)]
pub(crate) struct Walked {
    /// Where the first batch is that a broker's recovery would not accept, padding included.
    pub(crate) invalid_from: Option<u64>,
    /// The first batch whose checksum is right but whose records were not decoded, and how many.
    pub(crate) undecoded: Option<(BatchHeader, Error, u64)>,
}

struct Walk<'a, S> {
    source: &'a Source,
    witnesses: &'a Witnesses<'a>,
    means: &'a Means<'a>,
    order: Order<'a, S>,
    resync: Resync<'a>,
    tools: Tools<'a>,
    spare_tools: Mutex<Vec<Tools<'a>>>,
    ahead: VecDeque<Scanned>,
    scouted_until: u64,
    wasted: u64,
    has_met_fault: bool,
    walked: Walked,
}

/// Tells `sink` of every byte of a log, in order, as sound or lost. Padding is neither.
pub(crate) fn walk(
    source: &Source,
    witnesses: &Witnesses<'_>,
    means: &Means<'_>,
    sink: impl FnMut(Piece<'_>),
) -> Walked {
    let mut walk = Walk {
        source,
        witnesses,
        means,
        order: Order::new(witnesses, sink),
        resync: Resync::new(source, witnesses),
        tools: Tools::new(source, means.scratch),
        spare_tools: Mutex::default(),
        ahead: VecDeque::new(),
        scouted_until: 0,
        wasted: 0,
        has_met_fault: false,
        walked: Walked::default(),
    };
    let mut position = 0;
    while position < source.length {
        source.pass(position);
        let scanned = walk.scan_from(position);
        let next = walk.take(scanned, false);
        (means.progress)(next - position);
        position = next;
    }
    walk.order.finish();
    walk.walked
}

impl<S: FnMut(Piece<'_>)> Walk<'_, S> {
    fn scan_from(&mut self, position: u64) -> Scanned {
        let bytes = position..chunk_end(position, self.source);
        if self.wasted > self.source.length + PATIENCE {
            return self.tools.scan(self.witnesses, bytes, resync::SMALL);
        }
        if position >= self.scouted_until {
            self.scout(position);
        }
        while let Some(scanned) = self.ahead.pop_front() {
            if scanned.bytes.start == position {
                return scanned;
            } else if scanned.bytes.start > position {
                self.ahead.push_front(scanned);
                break;
            }
        }
        self.tools.scan(self.witnesses, bytes, OWN_BATCH)
    }

    /// Scans the next chunks on all cores.
    fn scout(&mut self, position: u64) {
        let (source, witnesses, spare) = (self.source, self.witnesses, &self.spare_tools);
        if !self.means.spread || source.length - position <= CHUNK || threads::count() == 1 {
            return;
        }
        let next = |start: &u64| Some(chunk_end(*start, source)).filter(|end| *end < source.length);
        let starts = std::iter::successors(Some(position), next);
        let starts: Vec<u64> = starts.take(threads::count().clamp(32, 64)).collect();
        let scratch = self.means.scratch;
        // Threads that each read a stretch of their own would defeat the kernel's read-ahead.
        let turn = AtomicUsize::new(0);
        let mut scanned = threads::map(&starts, |_| {
            let start = starts[turn.fetch_add(1, Ordering::Relaxed)];
            let mut tools = lock(spare)
                .pop()
                .unwrap_or_else(|| Tools::new(source, scratch));
            let end = chunk_end(start, source);
            let start = match start == position {
                true => Some(start),
                false => guess_start(&mut tools.0, witnesses, start..end),
            };
            let scanned = start.map(|start| tools.scan(witnesses, start..end, OWN_BATCH));
            lock(spare).push(tools);
            scanned
        });
        scanned.sort_unstable_by_key(|scanned| scanned.as_ref().map(|it| it.bytes.start));
        self.ahead = scanned.into_iter().flatten().collect();
        self.scouted_until = starts.last().map_or(0, |&last| chunk_end(last, source));
    }

    /// Passes on what a scan found, and gives the position to go on from.
    fn take(&mut self, scanned: Scanned, had_all_means: bool) -> u64 {
        scanned.runs.iter().for_each(|run| self.order.add_run(run));
        let position = scanned.bytes.end;
        match scanned.stop {
            Stop::Limit => position,
            Stop::Fault(fault) => self.pass_damage(position, fault),
            Stop::Beyond(error) if had_all_means => self.pass_undecoded(position, error),
            Stop::Beyond(_) => self.pass_large(position),
            Stop::Undecodable(header, error) => {
                let (end, reason) = (position + header.size(), error.kind().to_string());
                let claimed = Some(header.next_offset());
                let loss = Loss::new(position..end, Code::UndecodableBatch, reason, claimed);
                self.order.add_loss(loss);
                end
            }
        }
    }

    /// A large batch must prove itself by its checksum, and then waits for the one large scratch.
    fn pass_large(&mut self, position: u64) -> u64 {
        let head = self.source.peek(position);
        let checked = Frame::measure(&head).and_then(|frame| {
            let end = position + frame.size as u64;
            let is_followed = || {
                let next: [u8; frame::HEADER] = self.source.peek(end);
                end == self.source.length || resync::plausible(&next, end).is_some()
            };
            if frame.size > Scratch::DEFAULT_LIMIT && !is_followed() {
                return Err(Fault::Length((frame.size - frame::OVERHEAD) as i32));
            }
            // After one lie, more may follow, and each would read the same bytes again.
            let checksum = match frame.size as u64 > PATIENCE && !self.has_met_fault {
                true => checksums::streamed(self.source, frame, &head, position)
                    .ok_or(Fault::Short { needed: frame.size })?,
                false => self.resync.checksum(frame, &head, position),
            };
            let fault = Fault::Checksum(checksum);
            checksum.is_valid().then_some(()).ok_or(fault)
        });
        if let Err(fault) = checked {
            return self.pass_damage(position, fault);
        }
        let scanned = {
            let mut large = self.means.scratch.large();
            // Each bomb would cost the whole limit again.
            let scratch = match self.means.has_met_bomb.get() {
                true => &mut self.tools.1,
                false => &mut *large,
            };
            let tools = (&mut Reader::new(self.source), scratch);
            let bytes = position..position + 1;
            scan(tools, self.witnesses, bytes, Scratch::DEFAULT_LIMIT)
        };
        self.take(scanned, true)
    }

    fn pass_undecoded(&mut self, position: u64, error: Error) -> u64 {
        let head: [u8; frame::HEADER] = self.source.peek(position);
        let header = BatchHeader::parse(&head, position);
        if !matches!(error.kind(), ErrorKind::CodecDisabled(_)) {
            self.means.has_met_bomb.set(true);
        }
        self.walked.undecoded.get_or_insert((header, error, 0)).2 += 1;
        // A legacy wrapper's header does not show where it starts.
        let first = (header.base_offset()).unwrap_or(self.order.least_next().min(header.offset));
        let role = Role::of_header(&header, None);
        self.order.add_run(&Run::of(&header, first, 0, role));
        position + header.size()
    }

    fn pass_damage(&mut self, position: u64, fault: Fault) -> u64 {
        let length = self.source.length;
        let is_first = !std::mem::replace(&mut self.has_met_fault, true);
        let head = self.tools.0.head(position);
        if self.walked.invalid_from.is_none() && !self.passes_for_magic_2(head, position) {
            self.walked.invalid_from = Some(position);
        }
        let is_zero = frame::all_zero(&head)
            && self.source.is_zero_from(position)
            && self.source.failure_in(position..length).is_none();
        if is_zero && self.is_preallocated() {
            return length;
        }
        if let (Fault::Checksum(_), Ok(frame)) = (fault, Frame::measure(&head)) {
            self.wasted += frame.size as u64;
        }
        let least = self.order.least_next();
        let resume = self.resync.resume(position, least);
        let is_tail = resume.position == length && !resume.length_lied;
        if (is_first || is_tail) && self.is_being_written(position, is_tail) {
            return length;
        }
        let (size, kind) = (resume.position - position, fault.kind(length - position));
        let (cause, reason) = match fault {
            _ if resume.length_lied => {
                let reason = "the batch's length field is wrong; its checksum is right for";
                (Code::BadFraming, format!("{reason} {size} bytes"))
            }
            _ if is_zero && size >= frame::PREFIX as u64 => {
                let zeros = ErrorKind::ZeroTail { length: size };
                (Code::ZeroTail, zeros.to_string())
            }
            Fault::Short { .. } if is_tail => (Code::TornTail, kind.to_string()),
            Fault::Short { needed } => {
                let reason =
                    format!("corrupt batch: it claims {needed} bytes, past the file's end");
                (Code::BadFraming, reason)
            }
            Fault::Checksum(_) => (Code::ChecksumMismatch, kind.to_string()),
            Fault::Length(_) | Fault::Magic(_) => (Code::BadFraming, kind.to_string()),
        };
        let (cause, reason) = match self.source.failure_in(position..resume.position) {
            Some(failure) => (Code::Unreadable, failure),
            None => (cause, reason),
        };
        // Only a torn batch's header is above suspicion.
        let claimed = resync::plausible(&head, position)
            .filter(|header| cause == Code::TornTail && header.offset == least && size >= 27)
            .map(|header| header.next_offset());
        let loss = Loss::new(position..resume.position, cause, reason, claimed);
        self.order.add_loss(loss);
        resume.position
    }

    /// A broker reads any higher magic as 2, and the checksum does not cover it.
    fn passes_for_magic_2(&mut self, mut head: [u8; frame::HEADER], position: u64) -> bool {
        std::mem::replace(&mut head[16], 2) as i8 > 2
            && Frame::measure(&head).is_ok_and(|frame| {
                frame.size <= self.source.left(position)
                    && self.resync.checksum(frame, &head, position).is_valid()
            })
    }

    fn is_preallocated(&self) -> bool {
        let location = self.source.segment.location();
        self.witnesses.is_last
            && location.is_some_and(|(at, name)| surroundings::has_preallocated_index(at, name))
    }

    /// Whether a second look shows the fault to be an append or a truncation in progress.
    fn is_being_written(&self, position: u64, is_tail: bool) -> bool {
        let segment = &self.source.segment;
        if !self.witnesses.is_live && segment.is_settled() {
            return false;
        }
        match segment.batches_at(position).next() {
            None => is_tail,
            Some(batch) => batch.map_or_else(|error| error.is_race(), |_| true),
        }
    }
}

fn chunk_end(position: u64, source: &Source) -> u64 {
    (position + 1).next_multiple_of(CHUNK).min(source.length)
}

/// Where the first batch in `chunk` is likely to start.
fn guess_start(
    reader: &mut Reader<'_>,
    witnesses: &Witnesses<'_>,
    chunk: Range<u64>,
) -> Option<u64> {
    let entries = witnesses.offsets;
    // A batch that is slow to search through is also large enough to be in the index.
    let earlier = &entries[..entries.partition_point(|entry| entry.position < chunk.start)];
    let before = earlier.last().map_or(0, |entry| entry.position);
    if let Ok(frame) = Frame::measure(&reader.source.peek::<{ frame::PREFIX }>(before))
        && let end = before + frame.size as u64
        && end >= chunk.start
    {
        return chunk.contains(&end).then_some(end);
    }
    let offsets = witnesses.base.unwrap_or(0)..witnesses.ceiling();
    let mut from = chunk.start;
    loop {
        let header = resync::next_plausible(reader, from..chunk.end)?;
        let bytes = reader.until(header.position(), frame::HEADER, chunk.end);
        let next = bytes.get(header.size() as usize..).unwrap_or_default();
        let is_followed = match resync::plausible(next, 0) {
            Some(next) => next.offset > header.offset,
            None => next.len() < frame::HEADER && header.magic() == 2,
        };
        if is_followed && offsets.contains(&header.offset) {
            return Some(header.position());
        }
        from = header.position() + 1;
    }
}
