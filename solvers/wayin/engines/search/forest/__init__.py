"""Bounds and splits for trees and scorecards."""
