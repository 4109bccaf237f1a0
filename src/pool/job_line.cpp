#include "pool/job_line.hpp"

namespace bobbin::detail {

void JobLine::push(JobNode& job) {
  close_intake();
  (job.priority == 0 ? usual_ : unusual_[job.priority]).push_back(job);
  ++size_;
}

JobNode* JobLine::pop_slowly() noexcept {
  pour(size_ == 0 ? JobIntake::Close::kIfEmpty : JobIntake::Close::kNo);
  const bool is_usual = unusual_.empty() || (unusual_.begin()->first < 0 && !usual_.empty());
  JobNode* first = is_usual ? usual_.front() : unusual_.begin()->second.front();
  if (first != nullptr) remove(*first);
  return first;
}

JobNode* JobLine::least_wanted() const noexcept {
  if (unusual_.empty() || (unusual_.rbegin()->first > 0 && !usual_.empty())) return usual_.front();
  return unusual_.rbegin()->second.front();
}

void JobLine::for_each(FunctionRef<void(const JobNode&)> visit) const {
  for (const JobNode& job : usual_) visit(job);
  for (const auto& [priority, jobs] : unusual_) {
    for (const JobNode& job : jobs) visit(job);
  }
  intake_->for_each(visit);
}

bool JobLine::remove(JobNode& job) noexcept {
  const auto level = unusual_.find(job.priority);
  if (job.priority != 0 && level == unusual_.end()) return false;
  IntrusiveList<JobNode>& jobs = job.priority == 0 ? usual_ : level->second;
  if (!jobs.contains(job)) close_intake();
  if (!jobs.contains(job)) return false;
  jobs.remove(job);
  if (job.priority != 0 && jobs.empty()) unusual_.erase(level);
  --size_;
  return true;
}

void JobLine::open_intake() noexcept {
  if (size_ >= kBacklog && unusual_.empty()) intake_->open();
}

void JobLine::close_intake() noexcept { pour(JobIntake::Close::kYes); }

void JobLine::pour(JobIntake::Close close) noexcept {
  if (!intake_->is_open()) return;
  const std::size_t count = intake_->pour_into(usual_, close);
  size_ += count;
  poured_ += count;
}

}  // namespace bobbin::detail
